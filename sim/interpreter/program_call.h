// A tile program with its arguments given.
#pragma once

#include "isa/program/program.h"
#include "models/chip.h"

namespace cubesim {

inline constexpr int64_t kDefaultMaxSteps = 2'000'000'000;

struct Binding {
  int64_t scalar = 0;  // as a register holds it
  Bytes size;          // of a GM argument
};

struct ProgramCall {
  const Program* program = nullptr;
  std::vector<Binding> arguments;
  std::optional<int64_t> blocks;  // instead of each kernel's own
  bool saturate = false;          // as if every instruction said so
  int64_t max_steps = kDefaultMaxSteps;

  // The value of an expression over the scalar arguments and `blocks`.
  int64_t evaluate(const Expr& expr, int64_t block_count = 0) const;
  int64_t blocks_of(const Kernel& kernel) const;
  // The positions of the GM arguments, which in this order are the launch's buffers.
  std::vector<size_t> buffer_arguments() const;
};

}  // namespace cubesim
