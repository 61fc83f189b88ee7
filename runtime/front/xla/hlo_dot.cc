// Reads one dot or cuBLAS call of HLO text.
#include "runtime/front/xla/hlo_dot.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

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

// From `algorithm=dot_bf16_bf16_f32`, or a call's `"algorithm":"ALG_DOT_BF16_BF16_F32"`.
std::string algorithm_in(std::span<const Token> tokens) {
  const Token* given = find_value(tokens, "algorithm");
  const std::string name = given == nullptr ? "" : lower(given->text);
  constexpr std::string_view kPrefix = "dot_";
  const size_t start = name.find(kPrefix);
  return start == std::string::npos ? "" : name.substr(start + kPrefix.size());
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
    dot.algorithm = algorithm_in(instruction_.attributes);
    return dot;
  }

 private:
  XlaArray next(std::string_view what) {
    if (used_ >= operands_.size()) fail("this {} lacks {}; add it", instruction_.opcode, what);
    return operands_[used_++];
  }

  bool take_scalar() {
    if (used_ == operands_.size() || !operands_[used_].shape.empty()) return false;
    ++used_;
    return true;
  }

  static void read_dimensions(Dot& dot, std::span<const Token> tokens, const std::string& suffix) {
    dot.lhs_batch = numbers_in(find_value(tokens, "lhs_batch_" + suffix));
    dot.rhs_batch = numbers_in(find_value(tokens, "rhs_batch_" + suffix));
    dot.lhs_contracting = numbers_in(find_value(tokens, "lhs_contracting_" + suffix));
    dot.rhs_contracting = numbers_in(find_value(tokens, "rhs_contracting_" + suffix));
  }

  Dot read_call(Dot dot) {
    const std::string text = backend_config(instruction_);
    const Tokens config = tokenise(text, kHloSyntax, "backend_config");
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
    dot.algorithm = algorithm_in(config);
    dot.alpha = {number("alpha_real", "1"), number("alpha_imag", "0")};
    dot.beta = number("beta", "0");
    dot.amax = word("damax_output", "false") == "true";
    const std::vector<Tokens> results = instruction_.type[0].is_group('(')
                                            ? comma_separated(instruction_.type[0].inner)
                                            : comma_separated(instruction_.type);
    dot.result = array_of(results.empty() ? Tokens() : results[0]);
    if (dot.beta != 0) dot.c = next("C, which its beta asks for");
    // After A's and B's scales may come D's, or C's and D's.
    size_t scales = 0;
    while (scales < 4 && take_scalar()) ++scales;
    dot.has_input_scales = scales >= 2;
    dot.has_c_scale = scales == 4;
    dot.has_d_scale = scales >= 3;
    for (const std::string& part : split(word("epilogue", "DEFAULT"), "_")) {
      const size_t kind = choose("epilogue", part, {"BIAS", "AUX", "DEFAULT", "RELU", "GELU", "SILU"});
      if (kind == 0) dot.bias = next("the bias, which its epilogue asks for");
      if (kind == 1)
        dot.aux = results.size() > 1 && array_of(results[1]).shape == dot.result.shape ? array_of(results[1])
                                                                                       : dot.result;
      if (kind >= 3)
        dot.activation = std::array{Activation::kRelu, Activation::kGelu, Activation::kSilu}[kind - 3];
    }
    // Today's XLA puts D's scale last, after the bias.
    if (scales == 2) dot.has_d_scale = take_scalar();
    dot.unused_operands = operands_.size() - used_ + (scales == 1 ? 1 : 0);
    return dot;
  }

  const HloInstruction& instruction_;
  std::vector<XlaArray> operands_;
  size_t used_ = 0;
};

}  // namespace

bool is_dot(const HloInstruction& instruction) {
  if (instruction.opcode == "dot" || instruction.opcode == "scaled-dot") return true;
  const Token* target = instruction.opcode == "custom-call"
                            ? find_value(instruction.attributes, "custom_call_target")
                            : nullptr;
  return target != nullptr &&
         (target->text.starts_with("__cublas$gemm") || target->text.starts_with("__cublas$lt$matmul"));
}

Dot read_dot(const HloInstruction& instruction, const std::map<std::string, const HloInstruction*>& defined) {
  return DotReader(instruction, defined).read();
}

}  // namespace cubesim
