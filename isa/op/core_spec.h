// What an instruction's definition may know about a chip: one core's buffers, routes, types, limits and
// rates. Every number comes from the chip's file, where models/chip.proto describes it.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "isa/op/pipe.h"
#include "isa/tiles/tile.h"

namespace cubesim {

struct ProductKind {
  std::vector<DType> inputs;
  DType sum;
  int64_t k_per_cycle;
  std::vector<DType> bias;
  bool plain, mx, sparse_a, sparse_b;
};

struct OutputKind {
  DType sum;
  std::vector<DType> plain, scaled;
};

// A path between two memories.
struct Route {
  double bytes_per_cycle = 0;  // inside the core; 0 where only the memory system sets the pace
  Cycles startup, latency;
};

// Uses of a tile that need more than its space's own alignment.
enum class AlignedUse : uint8_t { kPlain, kMxOperand, kFractalStore, kColumnStore };
inline const std::vector<std::string> kAlignedUseNames = {"plain", "mx_operand", "fractal_store",
                                                          "column_store"};

// Uses of a tile that a chip has only for some types. Channel split is what makes the fixpipe write fractals
// of 8 columns, as NZ has for 32-bit elements.
enum class TypedUse : uint8_t { kAtomicAdd, kL0cToL1, kChannelSplit, kTransposedIntoL0a };
inline const std::vector<std::string> kTypedUseNames = {"atomic_add", "l0c_to_l1", "channel_split",
                                                        "transposed_into_l0a"};
struct TypeRule {
  TypedUse use;
  std::vector<DType> only, except;  // an empty `only` stands for all
};

// Steps of the vector unit that cost alike. The last three are surcharges.
enum class CostClass : uint8_t {
  kOneSource,
  kTwoSources,
  kExponential,
  kSquareRoot,
  kDivision,
  kReciprocal,
  kConversion,
  kCopy,
  kRowSum,
  kRowExtreme,
  kSelection,
  kGather,
  kBlockGather,
  kPick,
  kSort,
  kRagged,
  kStrided,
  kStridedRow,
};
inline const std::vector<std::string> kCostClassNames = {
    "one_source",   "two_sources", "exponential", "square_root", "division",  "reciprocal",
    "conversion",   "copy",        "row_sum",     "row_extreme", "selection", "gather",
    "block_gather", "pick",        "sort",        "ragged",      "strided",   "strided_row"};

// In cycles.
struct VectorRate {
  double fixed = 0, per_repeat = 0, per_narrow_repeat = 0;  // a narrow element has two bytes or fewer
};

// What the vector unit can do with one type.
struct VectorType {
  bool arithmetic = false;
  bool ordered = false;  // it can be compared for more than equality
  std::vector<DType> converts_to;
  std::vector<DType> wraps_to;  // integers whose low bits a conversion keeps; it clamps to the others
};

struct InstructionTiming {
  Cycles transfer_issue, mmad_issue, mmad_latency, fill_startup, vector_issue;
  double fill_rate = 0, vector_rate = 0;  // bytes per cycle
  int64_t sparse_speedup = 1;
  Bytes least_fixpipe_element;
  Cycles scalar_ub;
  std::vector<VectorRate> vector_rates;  // by CostClass
};

struct CoreSpec {
  std::string name;
  PerSpace<Bytes> capacity;
  PerSpace<PerSpace<std::optional<Route>>> routes;  // [from][to]
  PerSpace<Bytes> alignment;
  std::vector<Bytes> use_alignment;   // by AlignedUse
  std::vector<ProductKind> products;  // the first that fits has the widest sums
  std::vector<OutputKind> outputs;
  std::vector<TypeRule> type_rules;
  bool l0a_nz = false, transposing_gm = false, scalar_flags = false, single_vector_flags = false,
       any_types = false;
  bool one_row_is_flat = false, quant_shift = false, fixed_mx_scales = false, only_nz_to_l1 = false;
  Bytes max_load_gap, fill_block;
  int64_t max_ub_load_rows = 0;
  int64_t max_mmad_extent = 0, max_load_rows = 0, max_load_pitch = 0, max_store_rows = 0,
          max_nz_store_rows = 0;
  int64_t safe_mmad_fractals = 0;  // an mmad of fewer needs a barrier before another adds to its result
  int64_t buffer_tokens = 0;
  bool ordered_vector_pipe = false;   // dependent vector instructions need no barrier
  Bytes chained_vector_result;        // one this large can be read by the next instruction without a barrier
  bool vector_pipe_scatters = false;  // and reaches GM by index; otherwise other pipes do
  std::vector<VectorType> vector_types;  // by DType
  int64_t hf32_k_per_cycle = 0;
  int hf32_mantissa_bits = 0;
  InstructionTiming costs;

  // The route must exist.
  const Route& route(Space from, Space to) const;
  Bytes alignment_of(Space space, AlignedUse use) const;
  const ProductKind* product(DType a, DType b, std::optional<DType> sum = std::nullopt) const;
  bool can_write(DType sum, DType out, bool scaled) const;
  bool takes(TypedUse use, DType type) const;
  // Whether an mmad of m x n needs a barrier behind one that wrote the same sums.
  bool is_small_mmad(int64_t m, int64_t n) const {
    return (m / kFractalLines) * (n / kFractalLines) < safe_mmad_fractals;
  }
  Layout native_layout(Space space) const;
  bool has_flag(CoreKind kind, Pipe from, Pipe to) const {
    if (kind == CoreKind::kVector || scalar_flags) return true;
    const auto joins = [&](Pipe pipe) { return from == pipe || to == pipe; };
    return !joins(Pipe::kScalar) && !(joins(Pipe::kCube) && joins(Pipe::kMte3));
  }

  // The costs that the scheduler's estimate shares with the instructions.
  double move_cycles(Space from, Space to, Bytes size) const;
  double fixpipe_cycles(Space to, int64_t elements, DType out) const;
};

// The cube's steps for one product. K is padded to whole lines of `line` elements.
int64_t mmad_steps(int64_t m, int64_t n, int64_t k, int64_t line, int64_t k_per_cycle);

// MX scales are at their operand's address in L0 over this.
inline constexpr int64_t kMxScaleAddressRatio = 16;
inline constexpr int64_t kFlagIds = 8;
inline constexpr int64_t kCrossFlagIds = 16;

}  // namespace cubesim
