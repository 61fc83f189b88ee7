#include "isa/program/builder.h"

#include <algorithm>

namespace cubesim {

void Builder::append(decltype(Statement::what) what) {
  body_.push_back({std::move(what), line_, std::exchange(comment_, {})});
}

Body Builder::nested(const std::function<void()>& write) {
  Body outer = std::exchange(body_, {});
  const int line = line_;
  std::string comment = std::exchange(comment_, {});
  if (write) write();
  line_ = line;
  comment_ = std::move(comment);
  return std::exchange(body_, std::move(outer));
}

std::string Builder::fresh_name(const std::string& hint) {
  for (;;) {
    const int use = ++uses_[hint];
    std::string name = use == 1 ? hint : hint + "_" + std::to_string(use);
    if (std::ranges::count(kBuiltinNames, name) == 0 && !is_real_literal(name) && taken_.insert(name).second)
      return name;
  }
}

Expr Builder::variable(const std::string& hint, const Expr& value) {
  Expr variable = Expr::variable(fresh_name(hint), value.is_real());
  assign(variable, value);
  return variable;
}

void Builder::assign(const Expr& variable, const Expr& value, std::optional<Expr> index) {
  append(Let{variable.name(), variable.is_real() ? real_of(value) : value, std::move(index)});
}

Expr Builder::array(const std::string& hint, bool is_real, int64_t size) {
  Expr array = Expr::variable(fresh_name(hint), is_real);
  append(LocalArray{array.name(), is_real, size});
  return array;
}

Expr Builder::result_of(const std::string& hint, Instruction instruction) {
  instruction.result = fresh_name(hint);
  Expr result = Expr::variable(instruction.result, instruction.gives_real());
  add(std::move(instruction));
  return result;
}

void Builder::loop(const std::string& hint, const Expr& begin, const Expr& end, const Expr& step,
                   const std::function<void(const Expr&)>& body) {
  const Expr index = Expr::variable(fresh_name(hint));
  Body inner = nested([&] { body(index); });
  append(For{index.name(), begin, end, step, std::move(inner)});
}

void Builder::pieces(const std::string& hint, const Piece& whole, int64_t longest, int64_t size,
                     const std::function<void(const Piece&)>& body) {
  if (longest <= size) return body(whole);
  const bool even = (whole.size % size).is(0);
  const Expr end = let(hint + "_end", whole.end());
  loop(hint, whole.start, end, size, [&](const Expr& start) {
    body({start, even ? Expr(size) : let(hint + "_size", smaller(size, end - start))});
  });
}

void Builder::when(const Expr& condition, const std::function<void()>& then,
                   const std::function<void()>& otherwise) {
  require_integer(condition);
  if (condition.constant()) {
    const auto& taken = condition.is(0) ? otherwise : then;
    if (taken) taken();
    return;
  }
  Body first = nested(then);
  Body second = nested(otherwise);
  if (!first.empty() || !second.empty()) append(If{condition, std::move(first), std::move(second)});
}

}  // namespace cubesim
