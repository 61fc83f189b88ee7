// Writes the body of a section from C++, leaving out loops and branches that constants decide.
#pragma once

#include <map>
#include <set>

#include "isa/program/program.h"

namespace cubesim {

// A range cut into pieces: where the current piece starts, and its size, which is clipped at the end.
struct Piece {
  Expr start, size;
  Expr end() const { return start + size; }
};

class Builder {
 public:
  // Variables keep clear of the `taken` names.
  explicit Builder(std::set<std::string> taken = {}) : taken_(std::move(taken)) {}

  void add(Instruction instruction) { append(std::move(instruction)); }
  void add(Check check) { append(std::move(check)); }
  // For an instruction that sets a variable, such as a read. Returns that variable.
  Expr result_of(const std::string& hint, Instruction instruction);
  void comment(std::string text) { comment_ = std::move(text); }
  void set_line(int line) { line_ = line; }

  std::string fresh_name(const std::string& hint);
  // A variable of the value's type, which `assign` may change.
  Expr variable(const std::string& hint, const Expr& value);
  void assign(const Expr& variable, const Expr& value, std::optional<Expr> index = std::nullopt);
  // Its elements are set by `assign` with an index, and read by `element_of`, which sees later changes.
  Expr array(const std::string& hint, bool is_real, int64_t size);
  // Gives a value a name, unless it is a constant or has one.
  Expr let(const std::string& hint, const Expr& value) {
    return value.operands().empty() ? value : variable(hint, value);
  }

  void loop(const std::string& hint, const Expr& begin, const Expr& end, const Expr& step,
            const std::function<void(const Expr&)>& body);
  // Loops over `whole`, which is at most `longest` long, in pieces of `size`.
  void pieces(const std::string& hint, const Piece& whole, int64_t longest, int64_t size,
              const std::function<void(const Piece&)>& body);
  void when(const Expr& condition, const std::function<void()>& then,
            const std::function<void()>& otherwise = {});

  Body take() { return std::move(body_); }

 private:
  void append(decltype(Statement::what) what);
  Body nested(const std::function<void()>& write);

  Body body_;
  std::set<std::string> taken_;
  std::map<std::string, int> uses_;
  std::string comment_;
  int line_ = 0;
};

}  // namespace cubesim
