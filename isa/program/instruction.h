// The instruction set as tables. The text form, the protobuf form and the interpreter all walk these.
#pragma once

#include <map>
#include <optional>

#include "isa/program/expr.h"
#include "isa/tiles/tile.h"

namespace cubesim {

enum class Pipe : uint8_t { kScalar, kMte2, kMte1, kCube, kFixpipe, kMte3, kVector, kAll };
inline constexpr size_t kPipes = static_cast<size_t>(Pipe::kAll);
inline const std::vector<std::string> kPipeNames = {"scalar",  "mte2", "mte1",   "cube",
                                                    "fixpipe", "mte3", "vector", "all"};
inline const std::string& name_of(Pipe pipe) { return kPipeNames[static_cast<size_t>(pipe)]; }

// An array with an entry for each value of an enum.
template <class Key, class Value, size_t kSize>
struct EnumArray : std::array<Value, kSize> {
  using std::array<Value, kSize>::operator[];
  constexpr Value& operator[](Key key) { return (*this)[static_cast<size_t>(key)]; }
  constexpr const Value& operator[](Key key) const { return (*this)[static_cast<size_t>(key)]; }
};
template <class Value>
using PerPipe = EnumArray<Pipe, Value, kPipes>;
template <class Value>
using PerSpace = EnumArray<Space, Value, kSpaces>;

enum class Opcode : uint8_t {
  kLoad,
  kStore,
  kMove,
  kFill,
  kMmad,
  kFixpipe,
  kRead,
  kVcast,
  kVadd,
  kVmul,
  kVactivate,
  kVcmul,
  kVsum,
  kVamax,
  kSetFlag,
  kWaitFlag,
  kBarrier,
  kCrossSet,
  kCrossWait,
};
constexpr bool is_sync(Opcode opcode) { return opcode >= Opcode::kSetFlag; }
constexpr bool is_vector(Opcode opcode) { return opcode >= Opcode::kVcast && opcode <= Opcode::kVamax; }

enum class Role : uint8_t { kOut, kA, kB, kBias, kWords, kSideA, kSideB };
inline constexpr size_t kRoles = 7;
// A side tile holds an operand's MX scales or its 2-of-4 indices.
inline const std::vector<std::string> kRoleNames = {"out", "a", "b", "bias", "words", "side_a", "side_b"};

enum class Attr : uint8_t {
  kRows,
  kCols,
  kInit,
  kUnitFlag,
  kHf32,
  kExponent,
  kRelu,
  kQuant,
  kAtomic,
  kSaturate,
  kFunction,
  kConjugate,
  kSeed,
  kPosition,
  kPositionPitch,
  kPipe,
  kTo,
  kId,
  kScope,
};
inline constexpr size_t kAttrs = static_cast<size_t>(Attr::kScope) + 1;

enum class Atomic : uint8_t { kNone, kAdd, kMax };
// Who takes part in a cross-core flag: all cores of the sender's kind; the vector cores of one block; a cube
// core and all of its vector cores; a cube core and one of them.
enum class Scope : uint8_t { kAll, kPair, kGroup, kOne };
inline constexpr int64_t kUnitFlagKeep = 2;
inline constexpr int64_t kUnitFlagFlip = 3;

struct AttrInfo {
  std::string name;
  std::vector<std::string> words;  // the names of its values, where it is not a number
};
const AttrInfo& info(Attr attr);

struct OpcodeInfo {
  std::string name;
  int least_sources, most_sources;
  std::vector<Role> named_tiles;
  std::vector<Attr> attrs;
  bool takes_reals;
  // Pairs of source and destination; the source of an instruction without one is its destination.
  std::vector<std::pair<Space, Space>> routes;
};
const OpcodeInfo& info(Opcode opcode);
const std::vector<std::string>& opcode_names();

struct Operand {
  Space space = Space::kGm;
  std::string argument;  // in GM
  DType type = DType::kF32;
  Layout layout = Layout::kNative;
  Expr address, box_rows, box_cols, row, col, pitch;
  Expr step = 1;

  bool operator==(const Operand&) const = default;
  Operand at(const Expr& new_row, const Expr& new_col) const {
    Operand moved = *this;
    moved.row = new_row;
    moved.col = new_col;
    return moved;
  }
};

struct Instruction {
  Opcode opcode = Opcode::kBarrier;
  std::map<Role, Operand> tiles;
  std::map<Attr, Expr> attrs;
  double p = 0, q = 0;  // the real operands of a fill or a vector instruction
  std::string result;   // the variable that `read` sets

  bool operator==(const Instruction&) const = default;
  Pipe pipe() const;
};

// Refuses an instruction that no chip could run: a missing operand, a path or a conversion that does not
// exist.
void check_form(const Instruction& instruction);

Instruction flag_instruction(Opcode opcode, Pipe from, Pipe to, const Expr& id);
Instruction barrier_instruction(Pipe pipe);

}  // namespace cubesim
