// A tile program with its arguments given.
#pragma once

#include "isa/program/program.h"
#include "models/chip.h"

namespace cubesim {

inline constexpr int64_t kDefaultMaxSteps = 2'000'000'000;

// Which task a block belongs to. No program can spell this name.
inline Expr task_index() { return Expr::variable("task index"); }

struct Binding {
  int64_t scalar = 0;  // as a register holds it
  Bytes size;          // of a GM argument
  // Its position among the launch's, if that is not its own among the GM arguments.
  std::optional<int32_t> buffer;
  // Over task_index(): a scalar's value, or an offset into a buffer, in elements.
  std::optional<Expr> by_task;
};

struct ProgramCall {
  const Program* program = nullptr;
  std::vector<Binding> arguments;
  std::optional<int64_t> blocks;  // instead of each kernel's own
  bool saturate = false;          // as if every instruction said so
  int64_t max_steps = kDefaultMaxSteps;
  int64_t tasks = 1;                   // each has all of a kernel's blocks, and they are launched as one
  std::optional<size_t> buffer_count;  // of the launch, if the arguments say which they are

  // The value of an expression over the scalar arguments and `blocks`.
  int64_t evaluate(const Expr& expr, int64_t block_count = 0) const;
  // Of one task.
  int64_t blocks_of(const Kernel& kernel) const;
  // The positions of the GM arguments, which in this order are the launch's buffers.
  std::vector<size_t> buffer_arguments() const;
  // For each of those, its position among the launch's buffers.
  std::vector<int32_t> buffer_positions() const;
};

}  // namespace cubesim
