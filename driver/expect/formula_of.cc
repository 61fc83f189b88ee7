#include "driver/expect/formula_of.h"

#include <algorithm>

#include "base/error.h"
#include "base/invariant.h"
#include "base/text.h"
#include "runtime/front/matmul_call.h"

namespace cubesim {
namespace {

std::optional<Shape> broadcast(Shape x, Shape y) {
  if (x.size() < y.size()) std::swap(x, y);
  for (size_t i = 0; i < y.size(); ++i) {
    int64_t& extent = x[x.size() - y.size() + i];
    if (extent == 1) extent = y[i];
    if (y[i] != 1 && y[i] != extent) return std::nullopt;
  }
  return x;
}

// The axes aligned at the right of `shape`, repeating where they have no extent of their own.
Axes spread_over(const Axes& axes, const Shape& shape) {
  Axes spread;
  const size_t missing = shape.size() - axes.size();
  for (size_t i = 0; i < shape.size(); ++i) {
    const bool repeats = i < missing || axes[i - missing].extent == 1;
    spread.push_back({.extent = shape[i], .stride = repeats ? 0 : axes[i - missing].stride});
  }
  return spread;
}

// An operand of matmul, with a vector made into a row or a column.
struct Matrices {
  Elements batch;
  Axis rows, cols;
};

Matrices matrices_of(Elements elements) {
  const Axis cols = elements.axes.back();
  elements.axes.pop_back();
  const Axis rows = elements.axes.back();
  elements.axes.pop_back();
  return {.batch = std::move(elements), .rows = rows, .cols = cols};
}

View view_of(const Matrices& matrices, const Shape& batch) {
  View view{.tensor = static_cast<int>(matrices.batch.tensor),
            .offset = matrices.batch.offset,
            .rows = {matrices.rows},
            .cols = {matrices.cols},
            .column_major = matrices.rows.stride == 1 && matrices.cols.stride != 1};
  for (const Axis& axis : spread_over(matrices.batch.axes, batch)) view.batch.push_back(axis.stride);
  return view;
}

class FormulaBuilder {
 public:
  FormulaBuilder(const ExpectationText& text, const BoundShapes& bound) : text_(text), bound_(bound) {}

  Formula build() {
    const Expression target = text_.target();
    const Expression value = text_.value();
    formula_.result = select(target, bound_, text_);
    refuse_complex(target, formula_.result);
    Shape shape;
    formula_.root = term_of(value, shape);
    shape = fitted_to_target(shape, target);
    require_products_to_fill(shape);
    spread(formula_.root, shape);
    formula_.result.axes = simplified(formula_.result.axes);
    return std::move(formula_);
  }

 private:
  DType type_of(const Elements& elements) const { return bound_.program.arguments[elements.tensor].type; }

  void refuse_complex(const Expression& argument, const Elements& elements) const {
    if (is_complex(type_of(elements)))
      text_.complain(argument.position, "an expression takes real arguments; compare with a file instead");
  }

  Elements operand(const Expression& argument) const {
    Elements elements = select(argument, bound_, text_);
    refuse_complex(argument, elements);
    if (is_integer(type_of(elements)) && bits_of(type_of(elements)) == 64)
      text_.complain(argument.position,
                     "an expression cannot hold 64-bit integers exactly; compare with a file instead");
    return elements;
  }

  // Sets `shape` to the term's.
  Term term_of(const Expression& expression, Shape& shape) {
    switch (expression.kind) {
      case Expression::kNumber: return {.kind = Term::kNumber, .number = expression.number};
      case Expression::kArgument: {
        const Elements elements = operand(expression);
        shape = shape_of(elements);
        return {.kind = Term::kElements, .elements = elements};
      }
      case Expression::kMatmul: return product_of(expression, shape);
      case Expression::kSum: return sum_of(expression, shape);
      case Expression::kScale:
        return {.kind = Term::kScale,
                .number = expression.number,
                .parts = {term_of(expression.parts[0], shape)}};
      case Expression::kRelu: return {.kind = Term::kRelu, .parts = {term_of(expression.parts[0], shape)}};
    }
    broken_invariant("every kind of expression has a term");
  }

  Term sum_of(const Expression& sum, Shape& shape) {
    Shape left;
    Shape right;
    Term term{.kind = Term::kSum, .parts = {term_of(sum.parts[0], left), term_of(sum.parts[1], right)}};
    const std::optional<Shape> both = broadcast(left, right);
    if (!both) {
      text_.complain(sum.position,
                     fmt::format("the left side is {} and the right is {}, which do not broadcast; slice "
                                 "one of them, as in bias[0:16], or add .T",
                                 shape_text(left), shape_text(right)));
    }
    shape = *both;
    return term;
  }

  // The call with `.T` added or taken away, if that makes the K of its operands agree.
  std::string cure_for_depths(const Expression& call, const Matrices& a, const Matrices& b) const {
    const auto spelling = [&](size_t side, bool turned) {
      std::string given = text_.spelling(call.parts[side]);
      if (!turned) return given;
      return given.ends_with(".T") ? given.substr(0, given.size() - 2) : given + ".T";
    };
    for (const auto& [turn_a, turn_b] : {std::pair(false, true), {true, false}, {true, true}}) {
      if ((turn_a ? a.rows : a.cols).extent == (turn_b ? b.cols : b.rows).extent)
        return fmt::format("write matmul({}, {})", spelling(0, turn_a), spelling(1, turn_b));
    }
    return "slice the longer one, as in a[:, 0:16], or give the arguments their shapes with --arg";
  }

  Term product_of(const Expression& call, Shape& shape) {
    Elements left = operand(call.parts[0]);
    Elements right = operand(call.parts[1]);
    const std::string shapes =
        fmt::format("{} is {} and {} is {}", text_.spelling(call.parts[0]), shape_text(shape_of(left)),
                    text_.spelling(call.parts[1]), shape_text(shape_of(right)));
    if (left.axes.empty() || right.axes.empty())
      text_.complain(call.position,
                     shapes + "; matmul takes arrays, so keep an axis with a slice such as 0:1");
    const bool left_is_vector = left.axes.size() == 1;
    const bool right_is_vector = right.axes.size() == 1;
    if (left_is_vector) left.axes.insert(left.axes.begin(), {.extent = 1, .stride = 0});
    if (right_is_vector) right.axes.push_back({.extent = 1, .stride = 0});
    const Matrices a = matrices_of(left);
    const Matrices b = matrices_of(right);
    if (a.cols.extent != b.rows.extent) {
      text_.complain(call.position, fmt::format("{}, so K is {} on the left and {} on the right; {}", shapes,
                                                a.cols.extent, b.rows.extent, cure_for_depths(call, a, b)));
    }
    const std::optional<Shape> batch = broadcast(shape_of(a.batch), shape_of(b.batch));
    if (!batch) text_.complain(call.position, shapes + ", whose batches do not broadcast; slice one of them");
    shape = *batch;
    if (!left_is_vector) shape.push_back(a.rows.extent);
    if (!right_is_vector) shape.push_back(b.cols.extent);
    formula_.products.push_back({.batch = *batch,
                                 .m = a.rows.extent,
                                 .n = b.cols.extent,
                                 .k = a.cols.extent,
                                 .a = {.view = view_of(a, *batch), .type = type_of(left)},
                                 .b = {.view = view_of(b, *batch), .type = type_of(right)}});
    calls_.push_back(call.position);
    return {.kind = Term::kProduct, .product = formula_.products.size() - 1};
  }

  // The shape over which the value is worked out, with an element for each of the target's.
  Shape fitted_to_target(const Shape& shape, const Expression& target) const {
    Shape wanted = shape_of(formula_.result);
    // A whole argument may be flat, or have its batch folded into its rows.
    if (target.selectors.empty() ? element_count(shape) == element_count(wanted)
                                 : without_ones(shape) == without_ones(wanted))
      return shape;
    if (formula_.products.empty() && broadcasts_to(shape, wanted)) return wanted;
    text_.complain(
        target.position,
        fmt::format("{} is {}, but the right side is {}; check the order of the operands and their .T, or "
                    "slice the larger side, as in c[0:16, :]",
                    text_.spelling(target), shape_text(wanted), shape_text(shape)));
  }

  void require_products_to_fill(const Shape& shape) const {
    for (size_t i = 0; i < calls_.size(); ++i) {
      const Gemm& product = formula_.products[i];
      const Gemm& first = formula_.products[0];
      if (element_count(product.batch) * product.m * product.n == element_count(shape) &&
          product.m == first.m && product.n == first.n)
        continue;
      text_.complain(calls_[i],
                     fmt::format("each product must have the whole result's shape, {}; give each part of "
                                 "the result an --expect of its own, as in c[0]=...",
                                 shape_text(shape)));
    }
  }

  static void spread(Term& term, const Shape& shape) {
    if (term.kind == Term::kElements) term.elements.axes = simplified(spread_over(term.elements.axes, shape));
    for (Term& part : term.parts) spread(part, shape);
  }

  const ExpectationText& text_;
  const BoundShapes& bound_;
  Formula formula_;
  std::vector<size_t> calls_;  // where each product stands in the text
};

void add_operands(const Term& term, std::set<size_t>& operands) {
  if (term.kind == Term::kElements) operands.insert(term.elements.tensor);
  for (const Term& part : term.parts) add_operands(part, operands);
}

}  // namespace

Formula formula_of(const ExpectationText& text, const BoundShapes& bound) {
  return FormulaBuilder(text, bound).build();
}

std::set<size_t> operands_of(const Formula& formula) {
  std::set<size_t> operands;
  add_operands(formula.root, operands);
  for (const Gemm& product : formula.products) {
    operands.insert(product.a.view.tensor);
    operands.insert(product.b.view.tensor);
  }
  return operands;
}

}  // namespace cubesim
