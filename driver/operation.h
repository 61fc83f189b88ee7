// Runs a Problem: lowers it, gives its tensors their data, simulates and verifies.
#pragma once

#include "driver/profiler.h"
#include "driver/tensors/source.h"
#include "runtime/lower/lower.h"
#include "runtime/reference/reference.h"

namespace cubesim {

// A Problem, and where its data comes from.
struct Operation {
  Problem problem;
  std::optional<MatmulCall> call;
  std::map<std::string, Source> sources;        // by tensor; the others are generated
  bool quantise_a = false, quantise_b = false;  // to MX, from a wider file
  int quant_offset = 0;
};

// From matmul's options. Reads only the headers of files.
Operation matmul_operation(const Options& options, const Chip& chip);
// Binds --a, --b, --c, --bias and the MX scales to a Problem from another front end.
Operation bind_operands(Problem problem, const Options& options);

// The target points at the setup and the operation.
Target target_of(const Operation& operation, const Setup& setup, const Options& options);
Finished run_operation(const Operation& operation, const Setup& setup, const Options& options);

// The tensors of an operation, in its Problem's order. Only those that addresses depend on, unless
// `setup.values`.
struct OperandData {
  std::vector<TensorPtr> tensors;
  std::array<TensorPtr, 2> unquantised;
  pb::Quantisation quantisation;
  Notes notes;
};
OperandData prepare_operands(const Operation& operation, const Setup& setup);

void record(const Verdict& verdict, Report& report);

}  // namespace cubesim
