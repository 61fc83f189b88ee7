// A tile program: GM arguments, and kernels that run in order, each once per block.
#pragma once

#include <functional>
#include <map>
#include <variant>

#include "isa/op/finding_kind.h"
#include "isa/program/instruction.h"

namespace cubesim {

inline constexpr int kProgramVersion = 1;
inline constexpr int64_t kMaxBlocks = 65535;
inline constexpr int64_t kMaxLocalElements = 16384;  // in all the arrays of one section

struct Statement;
using Body = std::vector<Statement>;

// A variable keeps the type of its first value.
struct Let {
  std::string name;
  Expr value;
  std::optional<Expr> index;  // if it sets an element of an array
};
// Private to a core. Each time that this runs, none of its elements is set.
struct LocalArray {
  std::string name;
  bool is_real = false;
  int64_t size = 0;
};
struct For {
  std::string name;
  Expr begin, end, step;
  Body body;
};
struct If {
  Expr condition;
  Body then, otherwise;
};

// Gives a finding if the condition is 0, and goes on. It takes no simulated time.
struct Check {
  Expr condition;
  Severity severity = Severity::kError;
  FindingKind kind = FindingKind::kScalar;
  std::string message;  // each "{}" takes the next of `values`
  std::vector<Expr> values;
};

struct Statement {
  std::variant<Instruction, Let, For, If, Check, LocalArray> what;
  int line = 0;
  std::string comment;  // printed above it
};

struct Argument {
  std::string name;
  bool is_scalar = false;
  bool is_real = false;          // of a scalar
  std::optional<Expr> fallback;  // a scalar's value when none is given
  DType type = DType::kF32;
  std::optional<std::vector<Expr>> shape;  // absent when only running the program can tell
  bool nz = false;                         // the last two axes lie in GM as NZ
  std::optional<Expr> span;                // a raw pointer: any array of this many elements or more will do

  int64_t fallback_register() const { return *(is_real ? real_of(*fallback) : *fallback).constant(); }
};

struct Kernel {
  std::string name;
  Expr blocks = 1;
  bool inferred_sync = false;    // it has no flags, and means program order
  bool per_vector_core = false;  // a block is one vector core, not a cube core with its vector cores
  Body cube, vector;
};

// Values for a text's `const`s, as the user wrote them.
using ConstantValues = std::map<std::string, std::string>;

struct Program {
  std::string chip;  // the default; may be empty
  std::vector<Argument> arguments;
  std::vector<Kernel> kernels;
  std::string file;          // what findings point at
  std::string source;        // the text whose lines they count
  ConstantValues overrides;  // what its `const`s were given instead

  std::optional<size_t> find_argument(std::string_view name) const;
};

// The variables that every kernel has.
inline const std::vector<std::string> kBuiltinNames = {"block", "blocks", "subblock", "subblocks"};
// A check's severity and kind, as files spell them.
inline const std::vector<std::string> kSeverityNames = {"warning", "error"};
FindingKind parse_finding_kind(std::string_view name);

bool is_identifier(std::string_view name);
// Text reads these as numbers, unless the program defines them.
inline bool is_real_literal(std::string_view name) { return name == "inf" || name == "nan"; }

void for_each_instruction(const Body& body, const std::function<void(const Instruction&, int line)>& visit);

// Whether one of a block's cores writes another's buffers.
bool shares_buffers(const Kernel& kernel);

struct ArgumentUse {
  bool written = false;
  bool read_as_scalar = false;  // as integers, which may become addresses
  bool read_as_real = false;

  bool has_scalar_reads() const { return read_as_scalar || read_as_real; }
};
std::vector<ArgumentUse> argument_uses(const Program& program, const Kernel& kernel);
std::vector<ArgumentUse> argument_uses(const Program& program);

// Refuses undefined names, wrong types, malformed instructions, and buffers that a section's cores do not
// have.
void check_program(const Program& program);

}  // namespace cubesim
