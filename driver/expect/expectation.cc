#include "driver/expect/expectation.h"

#include <cmath>

#include "base/text.h"
#include "models/chip_file.h"

namespace cubesim {

Expectation::Expectation(const Program& program, const BoundProgram& bound, const OperandAssignment& expected,
                         Tolerance tolerance)
    : argument_(argument_index(program, expected.name)),
      name_(program.arguments[argument_].name),
      tolerance_(tolerance) {
  const std::string& text = expected.value.text;
  if (program.arguments[argument_].is_scalar) fail("'{}' is a scalar; name a buffer", name_);
  if (tolerance_.relative < 0 || tolerance_.absolute < 0)
    fail("a tolerance is negative; give --rtol and --atol of 0 or more");
  constexpr std::string_view kPrefix = "matmul(";
  if (text.starts_with(kPrefix) && text.ends_with(')')) {
    expect_product(program, bound, split(text.substr(kPrefix.size(), text.size() - kPrefix.size() - 1), ","));
    return;
  }
  file_.emplace(expected.value);
  if (!file_->has_data()) fail("'{}' is a shape; give a file, or matmul(A, B)", text);
  Shape wanted = file_->shape();
  Shape held = bound.shapes[argument_];
  std::erase(wanted, 1);
  std::erase(held, 1);
  if (element_count(wanted) != element_count(held) ||
      (!program.arguments[argument_].span && wanted.size() > 1 && held.size() > 1 && wanted != held)) {
    fail("{} is {}, but '{}' is {}; give an array of that shape", text, shape_text(file_->shape()), name_,
         shape_text(bound.shapes[argument_]));
  }
}

void Expectation::expect_product(const Program& program, const BoundProgram& bound,
                                 const std::vector<std::string>& operands) {
  if (operands.size() != 2) fail("matmul takes two arguments of the program, as in matmul(a, b.T)");
  for (const size_t side : {0, 1}) {
    const bool transposed = operands[side].ends_with(".T");
    factors_[side] =
        argument_index(program, operands[side].substr(0, operands[side].size() - (transposed ? 2 : 0)));
    ArraySpec& factor = side == 0 ? call_.a : call_.b;
    factor = ArraySpec{bound.shapes[factors_[side]], program.arguments[factors_[side]].type, transposed};
  }
  call_.out_type = program.arguments[argument_].type;
  const Chip any = ChipFile::load("generic").chip();
  enforce(Stage::kCall, {.chip = any, .call = &call_});
  if (is_complex(call_.a.type) || is_complex(call_.b.type) || is_complex(call_.out_type))
    fail("matmul(...) takes real arguments; give a file instead");
  if (element_count(call_.out_shape()) != element_count(bound.shapes[argument_])) {
    fail("that product is {}, but '{}' is {}; check the order of the operands and their .T",
         shape_text(call_.out_shape()), name_, shape_text(bound.shapes[argument_]));
  }
}

Verdict Expectation::compare_with_file(const Tensor& got) const {
  Notes ignored;
  const bool codes = !file_->type() || (*file_->type() == DType::kU8 && is_small_float(got.type())) ||
                     is_complex(got.type());
  const TensorPtr wanted =
      file_->load(codes ? got.type() : real_part(*file_->type()), Overflow::kPropagate, ignored);
  const DType type = real_part(got.type());
  Verdict verdict{.compared = got.real_count()};
  for (int64_t i = 0; i < got.real_count(); ++i) {
    const double value = got.value(i);
    const double expected = wanted->value(i);
    const double error = std::abs(value - expected);
    if (std::isfinite(error)) verdict.max_abs_error = std::max(verdict.max_abs_error, error);
    const bool same = value == expected || (std::isnan(value) && std::isnan(expected)) ||
                      (!is_integer(type) && value == round_to(type, expected));
    if (same ||
        (std::isfinite(error) && error <= tolerance_.absolute + tolerance_.relative * std::abs(expected)))
      continue;
    if (verdict.mismatches++ == 0)
      verdict.first_mismatch =
          fmt::format("element {} of '{}' is {} but should be {}", i, name_, value, expected);
  }
  return verdict;
}

Verdict Expectation::check(const std::vector<TensorPtr>& tensors, const Setup& setup) const {
  if (file_) return compare_with_file(*tensors[argument_]);
  MatmulCall call = call_;
  call.sum = widest_sum(setup.chip, call.a.type, call.b.type);
  call.saturate = setup.saturate;
  Problem problem = make_problem(call);
  problem.tensors[problem.gemms[0].out.tensor].name = name_;
  const std::array<const Tensor*, 3> data = {tensors[factors_[0]].get(), tensors[factors_[1]].get(),
                                             tensors[argument_].get()};
  return verify(problem, data, std::array{Summation{.exact = false}}, {setup.seed, setup.threads});
}

}  // namespace cubesim
