// What `--expect` says an argument should hold after a run.
#pragma once

#include "driver/programs/binding.h"
#include "runtime/reference/reference.h"

namespace cubesim {

// For comparing with a file.
struct Tolerance {
  double relative = 0, absolute = 0;
};

class Expectation {
 public:
  // The value is an OPERAND with data, or `matmul(A, B)`, where either may end in `.T`.
  Expectation(const Program& program, const BoundProgram& bound, const OperandAssignment& expected,
              Tolerance tolerance);
  Verdict check(const std::vector<TensorPtr>& tensors, const Setup& setup) const;

 private:
  void expect_product(const Program& program, const BoundProgram& bound,
                      const std::vector<std::string>& operands);
  Verdict compare_with_file(const Tensor& got) const;

  size_t argument_;
  std::string name_;
  Tolerance tolerance_;
  std::optional<Source> file_;
  MatmulCall call_;
  std::array<size_t, 2> factors_{};
};

}  // namespace cubesim
