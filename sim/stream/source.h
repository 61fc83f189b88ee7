// Where a core gets its instructions: the interpreter, a recording, or anything else that can make them.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "isa/op/op_def.h"

namespace cubesim {

struct Place {
  std::string file;
  int line = 0;

  bool operator==(const Place&) const = default;
  bool operator<(const Place& other) const { return std::tie(line, file) < std::tie(other.line, other.file); }
};

inline constexpr size_t kNamedLoops = 4;

struct Quote {
  Place place;
  std::string text;
};

// One instruction of a kernel's text, however often it runs. Its source keeps it for the whole launch.
struct Site {
  Place place;
  std::vector<std::string> loops;   // the variables of the innermost loops around it, outermost first
  std::vector<int32_t> constructs;  // a number for each loop and branch around it, outermost first
  // C++ reaches a line by several ways, in several files. Its `place.line` numbers the ways, and this is the
  // line.
  std::optional<Quote> origin;
};

// An Op, and where in the run it came from.
struct Issued : Op {
  const Site* site = nullptr;
  int64_t sequence = 0;  // the statements that its block had run, itself included
  int64_t block = 0;
  std::array<int64_t, kNamedLoops> loop_values{};
  // How many of its site's constructs the block has stayed inside since the instruction before.
  int32_t constructs_kept = 0;

  int line() const { return site->place.line; }
};

// Scalar code that cannot go on, such as a division by zero.
struct ScalarFault {
  Place place;
  std::string cause;
};

// A condition that the program itself states, and that does not hold.
struct FailedCheck {
  Place place;
  Severity severity;
  FindingKind kind;
  std::string message;
};

// The instructions of one block on one core, in program order.
class InstructionSource {
 public:
  virtual ~InstructionSource() = default;
  // Fills `op`, whose storage the core reuses. False at the block's end.
  virtual bool next(Issued& op) = 0;
  // The value that the last instruction read. The core asks for nothing more until it has given this.
  virtual void deliver(Scalar value) = 0;
  // The scalar statements run so far, each of which costs the scalar unit time.
  virtual int64_t statements() const = 0;
  // Why the block ended early, if it did.
  virtual std::optional<ScalarFault> fault() const = 0;
  // The checks that failed during the last call of `next`, each once.
  virtual std::span<const FailedCheck> failed_checks() const { return {}; }
  // From 0 to 1; a guess.
  virtual double progress() const = 0;
};

struct BlockId {
  CoreKind kind;
  int64_t block;
  int subblock;  // which of the block's vector cores; 0 on the cube core

  auto operator<=>(const BlockId&) const = default;
};

struct KernelInfo {
  std::string name;
  int64_t blocks = 1;
  bool has_cube_code = false, has_vector_code = false;
  // That code has no flags, and means program order.
  bool infers_cube_order = false, infers_vector_order = false;
  bool per_vector_core = false;   // a block is one vector core, not a cube core with its vector cores
  bool shares_buffers = false;    // one of a block's cores writes another's buffers
  std::vector<bool> writes;       // for each of the launch's buffers, whether the kernel may write it
  bool one_vector_core = false;   // a block has a cube core and only the first of its vector cores
  bool reads_host_bytes = false;  // its code may read GM without an instruction
  bool may_signal = true;         // it may set or wait for a cross-core flag

  bool infers_order(CoreKind kind) const {
    return kind == CoreKind::kCube ? infers_cube_order : infers_vector_order;
  }
  bool is_mixed() const { return has_cube_code && has_vector_code; }
  bool runs_on(CoreKind kind) const { return kind == CoreKind::kCube ? has_cube_code : has_vector_code; }
};

class KernelSource {
 public:
  virtual ~KernelSource() = default;
  virtual const KernelInfo& info() const = 0;
  virtual std::unique_ptr<InstructionSource> open(const BlockId& block) = 0;
};

}  // namespace cubesim
