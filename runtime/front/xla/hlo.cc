// Walks the computations of HLO text, for its dots and for the calls and loops that run them.
#include <algorithm>
#include <deque>

#include "base/text.h"
#include "runtime/front/xla/hlo_dot.h"
#include "runtime/front/xla/module.h"
#include "runtime/front/xla/trip_count.h"

namespace cubesim {
namespace {

std::vector<std::string> names_in(const Token& group) {
  std::vector<std::string> names;
  for (const Tokens& entry : comma_separated(group.inner)) names.push_back(plain_name(entry.back().text));
  return names;
}

// The value of one of the instruction's own attributes; `find_value` would look inside its metadata too.
const Token* attribute(const HloInstruction& instruction, std::string_view key) {
  const std::span<const Token> tokens = instruction.attributes;
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].is(key) && tokens[i + 1].is("=")) return &tokens[i + 2];
  }
  return nullptr;
}

// The computations that an attribute names, alone or in braces.
std::vector<std::string> callees(const HloInstruction& instruction, std::string_view key) {
  const Token* value = attribute(instruction, key);
  if (value == nullptr) return {};
  return value->is_group('{') ? names_in(*value) : std::vector{plain_name(value->text)};
}

bool gives_a_counter(const HloInstruction& instruction) {
  const Token& type = instruction.type[0];
  return type.is("s32") || type.is("s64") || type.is("u32") || type.is("u64");
}

class Computation {
 public:
  Computation(std::string name, const Tokens& tokens)
      : name(std::move(name)), instructions(instructions_in(tokens)) {
    for (const HloInstruction& instruction : instructions) {
      defined[instruction.name] = &instruction;
      if (gives_a_counter(instruction)) values_[instruction.name] = value_of(instruction);
    }
  }
  Computation(const Computation&) = delete;  // `defined` points into `instructions`
  Computation& operator=(const Computation&) = delete;

  const std::string name;
  const std::vector<HloInstruction> instructions;
  std::map<std::string, const HloInstruction*> defined;

  const HloInstruction* root() const {
    if (instructions.empty()) return nullptr;
    const auto marked = std::ranges::find_if(instructions, &HloInstruction::is_root);
    return marked == instructions.end() ? &instructions.back() : &*marked;
  }

  const HloInstruction* only_operand(const HloInstruction& instruction) const {
    const std::vector<std::string> names = names_in(*instruction.operands);
    return names.size() == 1 && defined.contains(names[0]) ? defined.at(names[0]) : nullptr;
  }

  // Nothing unless the instruction has that opcode.
  std::vector<KnownValue> operand_values(const HloInstruction* instruction, std::string_view opcode) const {
    std::vector<KnownValue> list;
    if (instruction == nullptr || instruction->opcode != opcode) return list;
    for (const std::string& operand : names_in(*instruction->operands))
      list.push_back(values_.contains(operand) ? values_.at(operand) : std::nullopt);
    return list;
  }

 private:
  // The elements of the parameter are what a loop carries.
  KnownValue value_of(const HloInstruction& instruction) const {
    const Tokens& operands = instruction.operands->inner;
    if (instruction.opcode == "constant")
      return operands.size() == 1 ? constant_value(operands[0].text) : std::nullopt;
    if (instruction.opcode != "get-tuple-element")
      return computed_value(instruction.opcode, operand_values(&instruction, instruction.opcode));
    const HloInstruction* tuple = only_operand(instruction);
    const Token* index = attribute(instruction, "index");
    const auto position = index == nullptr ? std::nullopt : to_integer(index->text);
    if (tuple == nullptr || tuple->opcode != "parameter" || !position) return std::nullopt;
    return LoopValue{.carried = static_cast<size_t>(*position)};
  }

  std::map<std::string, KnownValue> values_;
};

// XLA's optimiser writes it into the loop's backend_config.
std::optional<int64_t> stated_trip_count(const HloInstruction& loop) {
  const std::string text = backend_config(loop);
  const Tokens config = tokenise(text, kHloSyntax, "backend_config");
  const Token* known = find_value(config, "known_trip_count");
  const Token* count = known == nullptr ? nullptr : find_value(known->inner, "n");
  const auto trips = count == nullptr ? std::nullopt : to_integer(count->text);
  return trips >= 0 ? trips : std::nullopt;
}

class HloReader {
 public:
  explicit HloReader(const std::string& file) : module_(file) {}

  FrontFile read(const Tokens& tokens) {
    // A name starts its line, unless ENTRY does.
    std::string name;
    for (size_t at = 0; at < tokens.size(); ++at) {
      const Token& token = tokens[at];
      if (token.is("HloModule")) read_module();
      const bool starts_heading = at == 0 || tokens[at - 1].line != token.line || tokens[at - 1].is("ENTRY");
      const bool continues_heading = at > 0 && tokens[at - 1].is("->");
      if (token.kind == Token::kWord && starts_heading && !continues_heading) name = plain_name(token.text);
      if (!token.is_group('{')) continue;
      const Computation& computation = computations_.emplace_back(name, token.inner);
      // Layouts and attributes are in braces too.
      if (computation.instructions.empty()) {
        computations_.pop_back();
      } else {
        by_name_[name] = &computation;
      }
    }
    read_module();
    return module_.finish();
  }

 private:
  // A file may hold several modules, whose computations may share names.
  XlaModule::Body body_named(const std::string& name) {
    return module_.body_named(std::to_string(modules_read_) + " " + name);
  }

  void read_module() {
    for (const Computation& computation : computations_) {
      for (const HloInstruction& instruction : computation.instructions)
        read_instruction(instruction, computation);
    }
    by_name_.clear();
    computations_.clear();
    ++modules_read_;
  }

  void read_instruction(const HloInstruction& instruction, const Computation& computation) {
    const XlaModule::Body here = body_named(computation.name);
    const int line = instruction.line;
    if (is_dot(instruction)) {
      module_.add_dot(here, instruction.name, line,
                      [&] { return read_dot(instruction, computation.defined); });
      return;
    }
    if (instruction.opcode != "parameter") module_.add_other_operation();
    const std::vector<std::string> condition = callees(instruction, "condition");
    const std::vector<std::string> body = callees(instruction, "body");
    if (condition.size() == 1 && body.size() == 1) {
      std::optional<int64_t> trips = stated_trip_count(instruction);
      if (!trips) trips = counted_trips(instruction, computation, condition[0], body[0]);
      module_.add_loop(here, body_named(condition[0]), body_named(body[0]), trips, line);
    }
    for (const char* key : {"true_computation", "false_computation", "branch_computations"}) {
      for (const std::string& branch : callees(instruction, key))
        module_.add_branch(here, body_named(branch), line);
    }
    // The later parts of an asynchronous call may name its computation again.
    if (instruction.opcode == "async-update" || instruction.opcode == "async-done") return;
    for (const char* key : {"calls", "to_apply", "called_computations", "select", "scatter"}) {
      for (const std::string& callee : callees(instruction, key)) {
        if (instruction.opcode == "call" || std::string_view(key) == "calls") {
          module_.add_call(here, body_named(callee), line);
        } else {
          module_.add_applied(here, body_named(callee), instruction.opcode, line);
        }
      }
    }
  }

  std::optional<int64_t> counted_trips(const HloInstruction& loop, const Computation& around,
                                       const std::string& condition_name,
                                       const std::string& body_name) const {
    if (!by_name_.contains(condition_name) || !by_name_.contains(body_name)) return std::nullopt;
    const Computation& condition = *by_name_.at(condition_name);
    const Computation& body = *by_name_.at(body_name);
    const std::vector<KnownValue> compared = condition.operand_values(condition.root(), "compare");
    const Token* direction = attribute(*condition.root(), "direction");
    if (compared.size() != 2 || direction == nullptr) return std::nullopt;
    return trip_count(
        {.initial = around.operand_values(around.only_operand(loop), "tuple"),
         .next = body.operand_values(body.root(), "tuple"),
         .test = {.direction = std::string(direction->text), .left = compared[0], .right = compared[1]}});
  }

  XlaModule module_;
  int modules_read_ = 0;
  std::deque<Computation> computations_;
  std::map<std::string, const Computation*> by_name_;
};

}  // namespace

FrontFile read_hlo(const std::string& text, const std::string& file) {
  return HloReader(file).read(tokenise(text, kHloSyntax, file));
}

}  // namespace cubesim
