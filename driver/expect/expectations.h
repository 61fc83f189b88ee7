// What `--expect` says a program's arguments should hold after a run.
#pragma once

#include "driver/expect/arithmetic_watcher.h"
#include "driver/expect/expected_file.h"
#include "driver/programs/binding.h"

namespace cubesim {

class Expectations {
 public:
  using Tensors = std::vector<TensorPtr>;  // by argument
  // Runs the program once more, on these tensors. False if it does not finish.
  using Rerun = std::function<bool(const Tensors&)>;

  Expectations(const Program& program, const BoundProgram& bound, const RunRequest& request,
               const Setup& setup);

  bool empty() const { return files_.empty() && formulas_.empty(); }
  // Whether an expression reads the argument.
  bool reads(size_t argument) const { return operands_.contains(argument); }

  // Keeps the operands as they are now, and returns what must listen to the launch.
  std::vector<Listener*> prepare(const Tensors& tensors);
  Verdict check(const Tensors& tensors, const Rerun& rerun, Notes& notes) const;

 private:
  struct ExpectedFormula {
    std::string text;
    Formula formula;
  };

  bool has_data(size_t argument) const {
    return bound_.sources[argument] && bound_.sources[argument]->has_data();
  }
  bool is_generated(size_t argument) const { return !has_data(argument) && !uses_[argument].read_as_scalar; }
  bool has_generated_products(const Formula& formula) const;
  Arithmetic arithmetic_of(const Formula& formula) const;

  FormulaVerdict compare(const Formula& formula, const Tensors& before, const Tensors& after,
                         bool may_sample) const;
  std::optional<FormulaVerdict> compare_on_exact_operands(const Formula& formula, const Rerun& rerun) const;
  FormulaVerdict decide(const ExpectedFormula& expected, const Tensors& tensors, const Rerun& rerun,
                        Notes& notes) const;
  std::string explain_doubt(const ExpectedFormula& expected, const FormulaVerdict& answer) const;

  const Program& program_;
  const BoundProgram& bound_;
  const Setup& setup_;
  std::vector<ArgumentUse> uses_;
  std::optional<StatedTolerance> tolerance_;
  std::vector<ExpectedFile> files_;
  std::vector<ExpectedFormula> formulas_;
  std::set<size_t> operands_;
  ArithmeticWatcher watcher_;
  Tensors before_;  // null for an output that starts as zeros
};

}  // namespace cubesim
