// How a user's file spells its statements: as .tile or as .pto.
#pragma once

#include <optional>

#include "base/lexer.h"
#include "isa/program/program.h"

namespace cubesim::cures {

// A statement as it stands in the text.
struct Phrase {
  enum class Kind : uint8_t {
    kPlain,
    kLoop,
    kFrame,  // a module, a kernel or a section: what it holds runs once
  };
  Kind kind;
  int line;
  std::span<const Token> tokens;
};

// An id is the text of a number or of an expression.
class Notation {
 public:
  virtual ~Notation() = default;

  // `original` tells which of the text's kernels are meant.
  virtual Program read(const std::string& text, const Program& original, const CoreSpec& chip) const = 0;
  virtual Tokens tokens(std::string_view text) const = 0;
  virtual std::vector<Phrase> phrases(const Tokens& tokens) const = 0;

  // The id of the set or the wait on this line, if it is not a plain number.
  virtual std::optional<std::string> varying_id(const std::string& line) const = 0;
  // Whether an id can be any expression, and not only a value that has a name.
  virtual bool has_expressions() const = 0;

  virtual std::string set_flag(Pipe from, Pipe to, const std::string& id) const = 0;
  virtual std::string wait_flag(Pipe from, Pipe to, const std::string& id) const = 0;
  virtual std::string barrier(Pipe pipe) const = 0;
  // Empty where the notation has no flags between cores.
  virtual std::string cross_set(Pipe pipe, int id, Scope scope) const = 0;
  virtual std::string cross_wait(int id) const = 0;
};

// That of the program's source, which a .pb file keeps too.
const Notation& notation_of(const Program& program);

}  // namespace cubesim::cures
