// Finds the dots and the cuBLAS calls in HLO text.
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/lexer.h"
#include "base/text.h"
#include "runtime/front/xla/dot.h"

namespace cubesim {
namespace {

constexpr Syntax kSyntax{.word_letters = "%.$-", .openers = "([{"};

struct HloInstruction {
  std::string name;
  int line;
  std::span<const Token> type;
  std::string_view opcode;
  const Token* operands;
  std::span<const Token> attributes;
};

std::string plain_name(std::string_view name) {
  return std::string(name.substr(name.starts_with('%') ? 1 : 0));
}

// `name = type opcode(operands), attributes`, however it is spread over lines.
std::vector<HloInstruction> instructions_in(const Tokens& tokens) {
  std::vector<HloInstruction> list;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const bool named =
        at + 4 < tokens.size() && tokens[at + 1].is("=") && (at == 0 || !tokens[at - 1].is(","));
    size_t opcode = at + 3;
    while (named && opcode + 2 < tokens.size() && tokens[opcode].kind == Token::kGroup) ++opcode;
    if (named && tokens[opcode].kind == Token::kWord && tokens[opcode + 1].is_group('(')) {
      list.push_back({plain_name(tokens[at].text),
                      tokens[at].line,
                      {&tokens[at + 2], &tokens[opcode]},
                      tokens[opcode].text,
                      &tokens[opcode + 1],
                      {&tokens[opcode + 1] + 1, 0}});
      at = opcode + 1;
    } else if (!list.empty()) {
      list.back().attributes = {list.back().attributes.data(), &tokens[at] + 1};
    }
  }
  return list;
}

// Up to any ':', which starts a layout's tiling. Numbers may be quoted.
Shape numbers_in(const Token* group) {
  Shape numbers;
  for (const Token& token : group == nullptr ? Tokens() : group->inner) {
    if (token.is(":")) break;
    if (token.is(",")) continue;
    const auto number = to_integer(token.text);
    if (!number)
      fail("{} holds '{}' where a fixed whole number is needed; export the module with static shapes",
           group->text, token.text);
    numbers.push_back(*number);
  }
  return numbers;
}

XlaArray array_of(std::span<const Token> type) {
  if (type.size() < 2 || !type[1].is_group('[')) fail("expected an array's type, such as f32[3,4]");
  XlaArray array{std::string(type[0].text), numbers_in(&type[1]),
                 type.size() > 2 && type[2].is_group('{') ? numbers_in(&type[2]) : Shape()};
  element_count(array.shape);
  return array;
}

class DotReader {
 public:
  DotReader(const HloInstruction& instruction, const std::map<std::string, const HloInstruction*>& defined)
      : instruction_(instruction) {
    for (const Tokens& operand : comma_separated(instruction.operands->inner)) {
      const auto found = defined.find(plain_name(operand.back().text));
      if (operand.size() == 1 && found == defined.end())
        fail("the operand {} is not defined in this computation; define it", operand[0].text);
      operands_.push_back(array_of(operand.size() > 1 ? std::span(operand) : found->second->type));
    }
  }

  Dot read() {
    Dot dot{.lhs = next("its left operand"), .rhs = next("its right operand")};
    if (instruction_.opcode == "custom-call") return read_call(std::move(dot));
    dot.result = array_of(instruction_.type);
    read_dimensions(dot, instruction_.attributes, "dims");
    if (instruction_.opcode == "scaled-dot") {
      dot.lhs_scale = next("its left scales");
      dot.rhs_scale = next("its right scales");
    }
    if (used_ < operands_.size())
      throw Refusal("UNSUPPORTED: this dot has further operands, as a sparse one does; use a dense dot");
    const Token* algorithm = find_value(instruction_.attributes, "algorithm");
    dot.tf32 = algorithm != nullptr && algorithm->is("dot_tf32_tf32_f32");
    return dot;
  }

 private:
  XlaArray next(std::string_view what) {
    if (used_ >= operands_.size()) fail("this {} lacks {}; add it", instruction_.opcode, what);
    return operands_[used_++];
  }

  static void read_dimensions(Dot& dot, std::span<const Token> tokens, const std::string& suffix) {
    dot.lhs_batch = numbers_in(find_value(tokens, "lhs_batch_" + suffix));
    dot.rhs_batch = numbers_in(find_value(tokens, "rhs_batch_" + suffix));
    dot.lhs_contracting = numbers_in(find_value(tokens, "lhs_contracting_" + suffix));
    dot.rhs_contracting = numbers_in(find_value(tokens, "rhs_contracting_" + suffix));
  }

  Dot read_call(Dot dot) {
    const Token* given = find_value(instruction_.attributes, "backend_config");
    // Older dumps put the JSON in a string.
    std::string text(given == nullptr ? "" : given->text);
    std::erase(text, '\\');
    const Tokens config = tokenise(text, kSyntax, "backend_config");
    const auto word = [&](std::string_view key, std::string_view fallback) {
      const Token* value = find_value(config, key);
      return value == nullptr ? fallback : value->text;
    };
    const auto number = [&](std::string_view key, std::string_view fallback) {
      const auto value = to_real(word(key, fallback));
      if (!value) fail("{} is '{}'; give a number", key, word(key, fallback));
      return *value;
    };
    read_dimensions(dot, config, "dimensions");
    dot.alpha = {number("alpha_real", "1"), number("alpha_imag", "0")};
    dot.beta = number("beta", "0");
    dot.amax = word("damax_output", "false") == "true";
    const std::vector<Tokens> results = instruction_.type[0].is_group('(')
                                            ? comma_separated(instruction_.type[0].inner)
                                            : comma_separated(instruction_.type);
    dot.result = array_of(results.empty() ? Tokens() : results[0]);
    if (dot.beta != 0) dot.c = next("C, which its beta asks for");
    for (; used_ < operands_.size() && operands_[used_].shape.empty() && dot.scalar_scales < 4; ++used_)
      ++dot.scalar_scales;
    for (const std::string& part : split(word("epilogue", "DEFAULT"), "_")) {
      const size_t kind = choose("epilogue", part, {"BIAS", "AUX", "DEFAULT", "RELU", "GELU", "SILU"});
      if (kind == 0) dot.bias = next("the bias, which its epilogue asks for");
      if (kind == 1)
        dot.aux = results.size() > 1 && array_of(results[1]).shape == dot.result.shape ? array_of(results[1])
                                                                                       : dot.result;
      if (kind >= 3)
        dot.activation = std::array{Activation::kRelu, Activation::kGelu, Activation::kSilu}[kind - 3];
    }
    return dot;
  }

  const HloInstruction& instruction_;
  std::vector<XlaArray> operands_;
  size_t used_ = 0;
};

bool is_product(const HloInstruction& instruction) {
  if (instruction.opcode == "dot" || instruction.opcode == "scaled-dot") return true;
  const Token* target = instruction.opcode == "custom-call"
                            ? find_value(instruction.attributes, "custom_call_target")
                            : nullptr;
  return target != nullptr &&
         (target->text.starts_with("__cublas$gemm") || target->text.starts_with("__cublas$lt$matmul"));
}

}  // namespace

FrontFile read_hlo(const std::string& text, const std::string& file) {
  FrontFile rows;
  size_t others = 0;
  for (const Token& computation : tokenise(text, kSyntax, file)) {
    if (!computation.is_group('{')) continue;
    const std::vector<HloInstruction> instructions = instructions_in(computation.inner);
    std::map<std::string, const HloInstruction*> defined;
    for (const HloInstruction& instruction : instructions) defined[instruction.name] = &instruction;
    for (const HloInstruction& instruction : instructions) {
      if (is_product(instruction))
        add_dot_row(rows, instruction.name, instruction.line,
                    [&] { return DotReader(instruction, defined).read(); });
      others += is_product(instruction) || instruction.opcode == "parameter" ? 0 : 1;
    }
  }
  rows.notes.push_back(other_operations_note(file, others));
  return rows;
}

}  // namespace cubesim
