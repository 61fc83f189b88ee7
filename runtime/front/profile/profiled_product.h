// Works out a product from what the vendor's profiler records of a task: its type, and its operands' shapes,
// types and formats. The profiler records neither transposes nor groups.
#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "isa/numbers/dtype.h"

namespace cubesim {

// Each list has `;` between operands.
struct ProfiledOperands {
  std::string shapes, types, formats;
  auto operator<=>(const ProfiledOperands&) const = default;
};

struct ProfiledTask {
  std::string type;
  ProfiledOperands inputs, outputs;
  bool hf32 = false;
  auto operator<=>(const ProfiledTask&) const = default;
};

struct ProfiledProduct {
  struct Operand {
    Shape batch;
    DType type{};
    bool nz = false, transposed = false;
    auto operator<=>(const Operand&) const = default;
  };
  enum class Scales : uint8_t { kNone, kTensor, kChannels };

  int64_t m = 0, n = 0, k = 0;
  Operand a, b, out;
  bool grouped = false;  // B's batch is the number of groups
  bool bias = false, token_scales = false, hf32 = false;
  Scales scales = Scales::kNone;
  bool transposes_are_guessed = false;
  auto operator<=>(const ProfiledProduct&) const = default;
};

// Whether a task of this type multiplies matrices, even in a form that cannot be read.
bool is_product_type(const std::string& type);

// The transposes to take where the shapes allow several.
struct TransposeHints {
  std::optional<bool> a, b;
};

// Throws an InputError that says why the task cannot be run.
ProfiledProduct product_of(const ProfiledTask& task, const TransposeHints& hints);

}  // namespace cubesim
