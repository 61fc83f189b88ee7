// From a request to a Problem, the Target to lower it for, and the data of its tensors.
#pragma once

#include "driver/launch/setup.h"
#include "driver/tensors/source.h"
#include "runtime/lower/lower.h"
#include "traces/report.h"

namespace cubesim {

// A Problem, and where its data comes from.
struct Operation {
  Problem problem;
  std::optional<MatmulCall> call;
  std::map<std::string, Source> sources;        // by tensor; the others are generated
  bool quantise_a = false, quantise_b = false;  // from wider data: to MX, or by absolute maximum
  int quant_offset = 0;
  Library library = Library::kNone;  // whose rules also hold
};

// Reads only the headers of files.
Operation matmul_operation(const MatmulRequest& request, const Setup& setup);
// For a Problem from another front end. Those say nothing of saturation or of seeds, so the setup does.
Operation bind_operands(Problem problem, const OperandRequest& operands, const Setup& setup);

// The target points at the setup and the operation.
Target target_of(const Operation& operation, const Setup& setup, const LoweringRequest& request);
// Nothing if there is no product, or if the groups differ in their schedules.
std::optional<Schedule> common_schedule(const Lowered& lowered);

// The tensors of an operation, in its Problem's order. Only those that addresses depend on, unless
// `setup.values`.
struct OperandData {
  std::vector<TensorPtr> tensors;
  TensorPtr wide_a, wide_b;  // as they were given, if they lost anything since
  pb::Quantisation quantisation;
  Notes notes;
};
OperandData prepare_operands(const Operation& operation, const Setup& setup);

}  // namespace cubesim
