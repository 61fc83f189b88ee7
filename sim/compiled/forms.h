// Makes an Op of the names and values that compiled code gives. What is constant is worked out and checked
// once.
#pragma once

#include <unordered_map>

#include "kernel_headers/cubesim/boundary.h"
#include "models/chip.h"
#include "sim/compiled/device_memory.h"

namespace cubesim {

inline DType dtype_of(cxx::Type type) { return static_cast<DType>(type); }

// A pointer that stands for no element of GM.
struct BadPointer {
  FindingKind kind;
  std::string cause;
};

// An instruction with its spaces, types, layouts and words, but not its numbers.
class Form {
 public:
  Form(const char* instruction, std::span<const cxx::Field> fields, const Chip& chip, bool saturate);

  const Op& constant_part() const { return op_; }
  bool is_for(CoreKind kind) const { return runs_on_[static_cast<size_t>(kind)]; }
  bool touches_gm() const { return touches_gm_; }
  // Refuses what no chip could run, or this one cannot.
  void require_runnable() const;
  std::optional<BadPointer> fill(std::span<const cxx::Field> fields, const DeviceMemory& memory,
                                 Op& op) const;
  // All that `fill` takes from the fields.
  void add_inputs(std::span<const cxx::Field> fields, std::vector<int64_t>& inputs) const;

 private:
  // Where one of the fields goes.
  struct Slot {
    enum Kind : uint8_t { kOperand, kInteger, kReal };
    Kind kind;
    size_t field, position;
  };

  void add_operands(std::span<const cxx::Field> fields, const Chip& chip);
  void add_setting(const cxx::Field& field, size_t index);
  bool belongs_on(CoreKind kind) const;

  Op op_;
  std::vector<Slot> slots_;
  std::array<bool, 2> runs_on_{};
  bool touches_gm_ = false;
  std::exception_ptr refusal_;
};

class Forms {
 public:
  Forms(const Chip& chip, bool saturate) : chip_(chip), saturate_(saturate) {}
  const Form& of(const char* instruction, std::span<const cxx::Field> fields);

 private:
  const Chip& chip_;
  bool saturate_;
  std::unordered_map<uint64_t, Form> known_;
};

}  // namespace cubesim
