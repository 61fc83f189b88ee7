#include "driver/cures/notation.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "isa/pto/mlir.h"
#include "isa/pto/pto.h"
#include "isa/text/tile_text.h"

namespace cubesim::cures {
namespace {

class TileNotation : public Notation {
 public:
  Program read(const std::string& text, const Program& original, const CoreSpec& /*chip*/) const override {
    Program program = parse_tile(text, original.file, original.overrides);
    std::erase_if(program.kernels, [&](const Kernel& kernel) {
      return std::ranges::count(original.kernels, kernel.name, &Kernel::name) == 0;
    });
    return program;
  }

  Tokens tokens(std::string_view text) const override {
    return tokenise(text, {.word_letters = ".", .openers = "({", .by_line = true}, "");
  }

  std::vector<Phrase> phrases(const Tokens& tokens) const override {
    std::vector<Phrase> found;
    bool starts_line = true;
    for (const Token& token : tokens) {
      if (token.kind == Token::kLineEnd || token.kind == Token::kEnd) {
        starts_line = true;
        continue;
      }
      const bool continues = !found.empty() && (token.is("else") || token.is_group('{'));
      if (std::exchange(starts_line, false) && !continues)
        found.push_back({kind_of(token), token.line, {&token, 1}});
      found.back().tokens = {found.back().tokens.data(), &token + 1};
    }
    return found;
  }

  std::optional<std::string> varying_id(const std::string& line) const override {
    const std::string code = line.substr(0, std::min(line.find('#'), line.find("//")));
    const std::string id = trim(code.substr(code.find(',') + 1));
    return to_integer(id) ? std::nullopt : std::optional(id);
  }
  bool has_expressions() const override { return true; }

  std::string set_flag(Pipe from, Pipe to, const std::string& id) const override {
    return fmt::format("set_flag {} -> {}, {}", name_of(from), name_of(to), id);
  }
  std::string wait_flag(Pipe from, Pipe to, const std::string& id) const override {
    return fmt::format("wait_flag {} -> {}, {}", name_of(from), name_of(to), id);
  }
  std::string barrier(Pipe pipe) const override { return "barrier " + name_of(pipe); }
  std::string cross_set(Pipe pipe, int id, Scope scope) const override {
    return fmt::format("cross_set {}, {} scope={}", name_of(pipe), id,
                       kScopeNames[static_cast<size_t>(scope)]);
  }
  std::string cross_wait(int id) const override { return fmt::format("cross_wait {}", id); }

 private:
  static Phrase::Kind kind_of(const Token& first) {
    if (first.is("kernel") || first.is("cube") || first.is("vector")) return Phrase::Kind::kFrame;
    return first.is("for") ? Phrase::Kind::kLoop : Phrase::Kind::kPlain;
  }
};

class PtoNotation : public Notation {
 public:
  Program read(const std::string& text, const Program& original, const CoreSpec& chip) const override {
    // A function whose name is no identifier is read as `main`, and is then found as the file's only one.
    const std::string& name = original.kernels[0].name;
    return parse_pto(text, original.file, text.find("@" + name) == std::string::npos ? "" : name,
                     [&](const std::string& /*named*/) { return chip; });
  }

  Tokens tokens(std::string_view text) const override { return tokenise_mlir(text, ""); }

  std::vector<Phrase> phrases(const Tokens& tokens) const override {
    std::vector<Phrase> found;
    for (const MlirOperation& op : split_operations(tokens))
      found.push_back({kind_of(op.name), op.line, op.tokens});
    return found;
  }

  std::optional<std::string> varying_id(const std::string& line) const override {
    const size_t start = line.find('%');
    if (start == std::string::npos || start > line.find("//")) return std::nullopt;
    return line.substr(start, line.find_first_of(" ,])", start) - start);
  }
  bool has_expressions() const override { return false; }

  std::string set_flag(Pipe from, Pipe to, const std::string& id) const override {
    return flag("set_flag", from, to, id);
  }
  std::string wait_flag(Pipe from, Pipe to, const std::string& id) const override {
    return flag("wait_flag", from, to, id);
  }
  std::string barrier(Pipe pipe) const override { return "pto.barrier " + word(pipe); }
  std::string cross_set(Pipe /*pipe*/, int /*id*/, Scope /*scope*/) const override { return ""; }
  std::string cross_wait(int /*id*/) const override { return ""; }

 private:
  static Phrase::Kind kind_of(const std::string& name) {
    if (name.ends_with("module") || name == "func.func" || name.starts_with("pto.section."))
      return Phrase::Kind::kFrame;
    return name == "scf.for" || name == "scf.while" ? Phrase::Kind::kLoop : Phrase::Kind::kPlain;
  }

  static std::string word(Pipe pipe) {
    switch (pipe) {
      case Pipe::kScalar: return "<PIPE_S>";
      case Pipe::kMte2: return "<PIPE_MTE2>";
      case Pipe::kMte1: return "<PIPE_MTE1>";
      case Pipe::kCube: return "<PIPE_M>";
      case Pipe::kFixpipe: return "<PIPE_FIX>";
      case Pipe::kMte3: return "<PIPE_MTE3>";
      case Pipe::kVector: return "<PIPE_V>";
      case Pipe::kAll: break;
    }
    return "<PIPE_ALL>";
  }

  static std::string flag(std::string_view name, Pipe from, Pipe to, const std::string& id) {
    if (id.starts_with('%')) return fmt::format("pto.{}_dyn[{}, {}, {}]", name, word(from), word(to), id);
    return fmt::format("pto.{}[{}, {}, <EVENT_ID{}>]", name, word(from), word(to), id);
  }
};

}  // namespace

const Notation& notation_of(const Program& program) {
  static const TileNotation kTile;
  static const PtoNotation kPto;
  const bool is_pto =
      extension_of(program.file) != ".tile" && program.source.find("func.func") != std::string::npos;
  if (is_pto) return kPto;
  return kTile;
}

}  // namespace cubesim::cures
