#include "isa/op/core_spec.h"

#include <algorithm>

#include "base/invariant.h"

namespace cubesim {

const Route& CoreSpec::route(Space from, Space to) const {
  const std::optional<Route>& found = routes[from][to];
  if (!found) broken_invariant("an instruction on a route that the chip lacks is refused before it runs");
  return *found;
}

Bytes CoreSpec::alignment_of(Space space, AlignedUse use) const {
  return std::max(alignment[space], use_alignment[static_cast<size_t>(use)]);
}

const ProductKind* CoreSpec::product(DType a, DType b, std::optional<DType> sum) const {
  for (const ProductKind& kind : products) {
    const auto takes = [&](DType type) { return std::ranges::find(kind.inputs, type) != kind.inputs.end(); };
    if (takes(a) && takes(b) && sum.value_or(kind.sum) == kind.sum) return &kind;
  }
  return nullptr;
}

bool CoreSpec::can_write(DType sum, DType out, bool scaled) const {
  return any_types || std::ranges::any_of(outputs, [&](const OutputKind& kind) {
           return kind.sum == sum && std::ranges::count(scaled ? kind.scaled : kind.plain, out) > 0;
         });
}

bool CoreSpec::takes(TypedUse use, DType type) const {
  const auto rule = std::ranges::find(type_rules, use, &TypeRule::use);
  if (any_types || rule == type_rules.end()) return true;
  return (rule->only.empty() || std::ranges::count(rule->only, type) > 0) &&
         std::ranges::count(rule->except, type) == 0;
}

Layout CoreSpec::native_layout(Space space) const {
  switch (space) {
    case Space::kL1:
    case Space::kL0c:
    case Space::kIndex: return Layout::kNz;
    case Space::kL0a: return l0a_nz ? Layout::kNz : Layout::kZz;
    case Space::kL0b: return Layout::kZn;
    case Space::kScaleA: return Layout::kZz;
    case Space::kScaleB: return Layout::kNn;
    case Space::kGm:
    case Space::kBt:
    case Space::kFb:
    case Space::kUb:
    case Space::kNone: break;
  }
  return Layout::kNd;
}

double CoreSpec::move_cycles(Space from, Space to, Bytes size) const {
  const Route& path = route(from, to);
  return size.real() / path.bytes_per_cycle + path.startup.real();
}

double CoreSpec::fixpipe_cycles(Space to, int64_t elements, DType out) const {
  const Bytes each = std::max(Bytes(host_bytes(out)), costs.least_fixpipe_element);
  return move_cycles(Space::kL0c, to, each * elements);
}

int64_t mmad_steps(int64_t m, int64_t n, int64_t k, int64_t line, int64_t k_per_cycle) {
  return ceil_div(m, kFractalLines) * ceil_div(n, kFractalLines) * ceil_div(round_up(k, line), k_per_cycle);
}

}  // namespace cubesim
