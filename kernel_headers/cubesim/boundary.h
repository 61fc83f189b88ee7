// All that passes between compiled C++ kernels and cubesim. Both sides include this file, so it is plain
// data.
//
// Instructions, operands and settings go by the names that tile programs use, so a new one needs no change
// here.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdint>

namespace cubesim::cxx {

// These four are in the order of the simulator's own.
enum class Space : uint8_t { kGm, kL1, kL0a, kL0b, kL0c, kBt, kFb, kScaleA, kScaleB, kIndex, kUb, kNone };
enum class Layout : uint8_t { kNd, kDn, kNz, kZn, kZz, kNn, kNative };
enum class Severity : uint8_t { kWarning, kError };
// clang-format off
enum class Type : uint8_t {
  kF64, kF32, kF16, kBf16, kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz, kHif8, kE2m3, kE3m2, kE2m1, kE1m2, kE8m0,
  kS64, kS32, kS16, kS8, kS4, kU64, kU32, kU16, kU8, kU4,
};
// clang-format on

// A box of elements and a window in it, as `l1[address]:f16[rows, cols] nz pitch P at [row, col]` is in a
// tile program.
struct Operand {
  Space space = Space::kNone;
  Type type = Type::kF32;
  Layout layout = Layout::kNative;
  int64_t address = 0;  // bytes in a buffer; in GM, the host's pointer
  int64_t rows = 0, cols = 0;
  int64_t row = 0, col = 0;
  int64_t pitch = 0;  // 0 packs the box
  int64_t step = 1;
  int64_t owner = 0;  // in UB, for the cube core: which of its vector cores has it

  constexpr Operand in(Layout new_layout, int64_t new_pitch = 0) const {
    Operand changed = *this;
    changed.layout = new_layout;
    changed.pitch = new_pitch;
    return changed;
  }
  constexpr Operand at(int64_t new_row, int64_t new_col) const {
    Operand changed = *this;
    changed.row = new_row;
    changed.col = new_col;
    return changed;
  }
};

// One operand or setting of an instruction. The positional ones are "out", "a" and "b"; "pipe", "to" and
// "id"; and "element". Names and words must be string literals, since cubesim remembers them by their
// address.
struct Field {
  enum Kind : uint8_t { kAbsent, kOperand, kInteger, kReal, kWord };

  constexpr Field() = default;
  // An operand in no space is absent. It must outlive the call, as a temporary does.
  constexpr Field(const char* key, const Operand& value)
      : name(key), kind(value.space == Space::kNone ? kAbsent : kOperand), operand(&value) {}
  // A null word is absent.
  constexpr Field(const char* key, const char* value)
      : name(key), kind(value == nullptr ? kAbsent : kWord), word(value) {}
  constexpr Field(const char* key, double value) : name(key), kind(kReal), real(value) {}
  // An integer will do for a real number, or for a word's position among its choices.
  template <class Integer, class = decltype(Integer() % 2)>
  constexpr Field(const char* key, Integer value)
      : name(key), kind(kInteger), integer(static_cast<int64_t>(value)) {}

  const char* name = nullptr;
  Kind kind = kAbsent;
  union {
    int64_t integer = 0;
    double real;
    const char* word;
    const Operand* operand;
  };
};

// Which cores make up one block.
enum class KernelKind : uint8_t { kUnmarked, kCube, kVector, kMix, kMixOneVector };

// The core whose code is running. On the host it is all zeros.
struct Core {
  KernelKind kernel = KernelKind::kUnmarked;
  int64_t block = 0, blocks = 0;
  int64_t subblock = 0, subblocks = 0;  // 0 and 1, except on the vector cores of a mix kernel
};

// A parameter of the function that --kernel names.
struct Parameter {
  enum Kind : uint8_t { kPointer, kUntypedPointer, kNumber, kOther };
  Kind kind;
  Type type;  // of the number, or of what it points to
  size_t bytes;
};

// A function that cubesim can call: the kernel of one launch in the text, or the one that --kernel names.
struct Callable {
  uint64_t site;    // of a launch: where it is in the text. Else 0
  const char* key;  // of a launch: what tells a template's instances apart. Else the function's name
  void (*call)(void* const* arguments);
  const Parameter* parameters;
  size_t count;
  const Callable* next;
};

// What cubesim does for the compiled code. cubesim/engine.h wraps and describes each.
struct Engine {
  Core core;
  int64_t (*issue)(const char* instruction, const Field* fields, size_t count);
  void (*report)(Severity severity, const char* kind, const char* format, va_list values);
  void (*stop)();
  void (*exit)(int status);
  void (*refuse)(const char* format, va_list values);
  void* (*state)(void* (*make)(), void (*destroy)(void*));
  void (*declare)(KernelKind kind);
  void (*launch)(const Callable* kernel, const char* name, int64_t blocks, void* const* arguments);
  void* (*allocate)(size_t bytes);
  bool (*release)(void* memory);
  int64_t (*room)(const void* memory);
  int64_t (*chip)(const char* figure);
  double (*decode)(Type type, uint64_t code);
  uint64_t (*encode)(Type type, double value);
};

}  // namespace cubesim::cxx
