#include "runtime/front/xla/hlo_instruction.h"

namespace cubesim {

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
      list.push_back({.name = plain_name(tokens[at].text),
                      .line = tokens[at].line,
                      .is_root = at > 0 && tokens[at - 1].is("ROOT"),
                      .type = {&tokens[at + 2], &tokens[opcode]},
                      .opcode = tokens[opcode].text,
                      .operands = &tokens[opcode + 1],
                      .attributes = {&tokens[opcode + 1] + 1, 0}});
      at = opcode + 1;
    } else if (!list.empty()) {
      list.back().attributes = {list.back().attributes.data(), &tokens[at] + 1};
    }
  }
  return list;
}

std::string backend_config(const HloInstruction& instruction) {
  const Token* given = find_value(instruction.attributes, "backend_config");
  std::string text(given == nullptr ? "" : given->text);
  std::erase(text, '\\');
  return text;
}

}  // namespace cubesim
