// What `--expect` says an argument should hold after a run.
#pragma once

#include "driver/operation.h"
#include "driver/program_run.h"

namespace cubesim {

class Expectation {
 public:
  // `text` is an OPERAND with data, or `matmul(A, B)`, where either may end in `.T`.
  Expectation(const Program& program, const BoundProgram& bound, const std::string& name,
              const std::string& text, const Options& options);
  Verdict check(const std::vector<TensorPtr>& tensors, const Setup& setup) const;

 private:
  void expect_product(const Program& program, const BoundProgram& bound,
                      const std::vector<std::string>& operands);
  Verdict compare_with_file(const Tensor& got) const;

  size_t argument_;
  std::string name_;
  double rtol_, atol_;
  std::optional<Source> file_;
  MatmulCall call_;
  std::array<size_t, 2> factors_{};
};

}  // namespace cubesim
