// The cube's one instruction: c += a b, on tiles packed to their own extents.
#include "isa/arithmetic/cube.h"

#include "base/error.h"
#include "isa/ops/table.h"

namespace cubesim {
namespace {

using Space::kL0a, Space::kL0b, Space::kL0c, Space::kBt, Space::kScaleA, Space::kScaleB;

constexpr int64_t kMaxExponent = 64;
// Of each four values along K, a sparse operand keeps two, and has one index.
constexpr int64_t kSparseGroup = 4;

bool has_sparse_operand(const Op& op) { return is_sparse(op, Role::kSideA) || is_sparse(op, Role::kSideB); }

// The scales, or the indices, along K.
int64_t side_depth(const Op& op) {
  return is_mx(op) ? depth_of(op) / kMxBlock : ceil_div(depth_of(op), kSparseGroup);
}

void require_type(const Op& op, const Role& role, DType type) {
  const Tile& tile = op.tile(role);
  if (!tile || tile.type == type) return;
  fail("'{0}' cannot be {1} in {2}; use {3} in {2}", role.name, name_of(tile.type), name_of(tile.space),
       name_of(type));
}

void check_form(const Op& op) {
  require_type(op, Role::kBias, op.out().type);
  int scales = 0;
  int indices = 0;
  for (const Role* side : {&Role::kSideA, &Role::kSideB}) {
    if (!op.tile(*side)) continue;
    const bool sparse = is_sparse(op, *side);
    require_type(op, *side, sparse ? DType::kU4 : DType::kE8m0);
    scales += sparse ? 0 : 1;
    indices += sparse ? 1 : 0;
  }
  if (scales == 1 || indices == 2) fail("an mmad takes scales for both operands, or indices for one");
  if (op.on(Attr::kHf32) && (op.a().type != DType::kF32 || op.out().type != DType::kF32))
    fail("hf32 needs f32 inputs and sums; remove it");
  if (op.has(Attr::kExponent) && is_integer(op.out().type))
    fail("an integer product takes no exponent; remove it");
}

Need product_need(const Op& op) {
  std::string_view kind;
  if (has_sparse_operand(op)) kind = "sparse ";
  if (is_mx(op)) kind = "MX ";
  return {fmt::format("{}{} x {} product that sums in {}", kind, name_of(op.a().type), name_of(op.b().type),
                      name_of(op.out().type)),
          [op](const CoreSpec& core) {
            const ProductKind* found = core.product(op.a().type, op.b().type, op.out().type);
            return found != nullptr && (is_mx(op) ? found->mx : found->plain) &&
                   (found->sparse_a || !is_sparse(op, Role::kSideA)) &&
                   (found->sparse_b || !is_sparse(op, Role::kSideB));
          }};
}

std::vector<Need> needs(const Op& op, const CoreSpec& core) {
  const Layout left = core.native_layout(kL0a);
  if ((op.a().layout != left && op.a().layout != Layout::kNd) || op.b().layout != Layout::kZn) {
    fail("the cube of {} reads L0A as {} (or one row as nd) and L0B as zn; remove the layouts", core.name,
         name_of(left));
  }
  std::vector<Need> list = {product_need(op)};
  if (op.word<Hf32>(Attr::kHf32) == Hf32::kTruncate)
    list.push_back({"truncating f32 mode (xf32)", &CoreSpec::any_types});
  return list;
}

// The bias and the side tiles may be larger than the part that is used.
void clip(Op& op, const Role& role, int64_t rows, int64_t cols) {
  if (!op.operands.contains(role)) return;
  Tile& tile = op.operands[role].tile;
  tile.rows = std::min(tile.rows, rows);
  tile.cols = std::min(tile.cols, cols);
}

void pad_depth_for_mx(Op& op) {
  Tile& a = op.operands[Role::kA].tile;
  a.box_cols = round_up(a.box_cols, kMxGranule);
  a.cols = a.box_cols - a.col;
  Tile& b = op.operands[Role::kB].tile;
  b.box_rows = round_up(b.box_rows, kMxGranule);
  b.rows = b.box_rows - b.row;
}

// The chip is given the boxes' m. With `rows`, the last of those are padding, whose sums mean nothing.
void keep_wanted_rows(Op& op) {
  if (op.a().rows == op.out().rows) op.operands[Role::kA].tile.rows = op.integer(Attr::kRows);
  op.operands[Role::kOut].tile.rows = op.integer(Attr::kRows);
}

void shape(Op& op) {
  if (op.has(Attr::kRows)) keep_wanted_rows(op);
  if (!op.on(Attr::kInit)) {
    op.operands[Role::kOut].access = Access::kUpdate;
    op.operands.erase(Role::kBias);
  }
  if (is_mx(op)) pad_depth_for_mx(op);
  const int64_t m = op.out().rows;
  const int64_t n = op.out().cols;
  const int64_t groups = side_depth(op);
  clip(op, Role::kBias, op.tile(Role::kBias).space == kBt ? 1 : m, n);
  clip(op, Role::kSideA, m, groups);
  clip(op, Role::kSideB, groups, n);
  for (auto& [role, use] : op.operands) {
    if (is_fractal(use.tile.layout)) use.touch_up_to(use.tile.whole_fractals());
  }
}

bool covers(const Tile& tile, int64_t rows, int64_t cols, Diagnostics& diagnostics) {
  if (!tile || (tile.rows >= rows && tile.cols >= cols)) return true;
  return diagnostics.reject(FindingKind::kShape, "{} is too small; it must hold [{}, {}]",
                            diagnostics.describe(tile), rows, cols);
}

// The chip's kDirectionAlign: the rows of an f32 A hold whole sets of 16, as a transposing move leaves them.
bool has_aligned_depth(const Tile& a) {
  return a.type == DType::kF32 && a.layout == Layout::kZz && a.pitch == round_up(a.box_cols, kFractalLines);
}

bool check_shape(const Op& op, Diagnostics& diagnostics) {
  const Tile& out = op.out();
  const Tile& a = op.a();
  const Tile& b = op.b();
  const int64_t k = depth_of(op);
  const auto stored_depth = [&](const Role& side) {
    return is_sparse(op, side) ? 2 * ceil_div(k, kSparseGroup) : k;
  };
  if (a.rows != out.rows || a.box_rows - a.row != out.box_rows - out.row || b.cols != out.cols ||
      a.cols != stored_depth(Role::kSideA) || b.rows != stored_depth(Role::kSideB)) {
    return diagnostics.reject(FindingKind::kShape,
                              "[{}, {}] x [{}, {}] does not give [{}, {}]; make the extents agree", a.rows,
                              a.cols, b.rows, b.cols, out.rows, out.cols);
  }
  for (const Tile* tile : {&out, &a, &b}) {
    if (tile->row != 0 || tile->col != 0 || (tile->pitch != 0 && !has_aligned_depth(*tile)))
      return diagnostics.reject(FindingKind::kShape,
                                "the cube takes whole, packed tiles; remove `at` and `pitch`");
  }
  if (out.rows > out.box_rows || round_up(out.rows, kFractalLines) < out.box_rows) {
    return diagnostics.reject(
        FindingKind::kShape,
        "rows is {}, which does not end in the last fractal of the tiles' {} rows; give "
        "the tiles {} rows",
        out.rows, out.box_rows, round_up(out.rows, kFractalLines));
  }
  if (a.layout == Layout::kNd && out.box_rows != 1)
    return diagnostics.reject(FindingKind::kShape, "an nd A must be one row (GEMV); remove the layout");
  const int64_t exponent = op.integer(Attr::kExponent);
  if (exponent < -kMaxExponent || exponent > kMaxExponent)
    return diagnostics.reject(FindingKind::kLimit, "the exponent is {}; keep it within +-{}", exponent,
                              kMaxExponent);
  const Tile& bias = op.tile(Role::kBias);
  const int64_t groups = side_depth(op);
  return covers(op.tile(Role::kSideA), out.rows, groups, diagnostics) &&
         covers(op.tile(Role::kSideB), groups, out.cols, diagnostics) &&
         covers(bias, bias.space == kL0c ? out.rows : 1, out.cols, diagnostics);
}

// Sums start on a fractal of their type.
Bytes alignment(const Op& op, const Tile& tile, const CoreSpec& core) {
  if (tile.space == kL0c) return packed_size(tile.type, kFractalLines * kFractalLines);
  const bool mx_bytes = (tile.space == kL0a || tile.space == kL0b) && bits_of(tile.type) == 8 && is_mx(op);
  return core.alignment_of(tile.space, mx_bytes ? AlignedUse::kMxOperand : AlignedUse::kPlain);
}

void check_limits(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  diagnostics.at_most(std::max({op.out().box_rows, op.out().cols, depth_of(op)}), core.max_mmad_extent, core,
                      "the largest of m, n and k", "use smaller tiles");
}

void check_one_row(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& a = op.a();
  if (a.box_rows != 1 || core.any_types) return;
  if (has_sparse_operand(op)) {
    if (a.layout == Layout::kNd)
      diagnostics.warn(
          "a sparse product has no GEMV, so A cannot be nd; remove the layout, here and in its move");
  } else if (core.one_row_is_flat && a.layout != Layout::kNd && a.cols > line_elements(kL0a, a.type)) {
    diagnostics.warn(
        "with m = 1, {} reads A as a flat vector, and so misreads {} past its first {} elements; give A and "
        "the sums 16 rows in this mmad and add rows=1, or keep A nd in L1 and L0A",
        core.name, diagnostics.describe(a), line_elements(kL0a, a.type));
  }
}

void check_scale_address(const Tile& scales, const Tile& operand, Diagnostics& diagnostics) {
  const int64_t address = operand.address / kMxScaleAddressRatio;
  if (scales.address == address && scales.row == 0 && scales.col == 0) return;
  diagnostics.warn(
      "the chip finds the scales of {} at its address / {}, so it does not read {}; move them to byte {}, "
      "with no `at`",
      diagnostics.describe(operand), kMxScaleAddressRatio, diagnostics.describe(scales), address);
}

void check_start_of_sums(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& bias = op.tile(Role::kBias);
  if (bias.space == kL0c && bias.address != op.out().address) {
    diagnostics.warn("the cube adds onto its destination and never reads {}; keep the sums in one tile",
                     diagnostics.describe(bias));
  } else if (bias.space == kBt && core.product(op.a().type, op.b().type, op.out().type)->bias.empty()) {
    diagnostics.warn("{} has no bias form of the {} product; add the bias on the vector cores", core.name,
                     name_of(op.a().type));
  }
}

void check_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  check_one_row(op, core, diagnostics);
  check_start_of_sums(op, core, diagnostics);
  if (!core.fixed_mx_scales || !is_mx(op)) return;
  check_scale_address(op.tile(Role::kSideA), op.a(), diagnostics);
  check_scale_address(op.tile(Role::kSideB), op.b(), diagnostics);
}

// A small product is over before the one ahead of it has written its sums.
bool can_overtake(const Op& /*op*/, const TileUse& use, const CoreSpec& core) {
  return use.access == Access::kUpdate && core.is_small_mmad(use.tile.box_rows, use.tile.box_cols);
}

int64_t speedup(const Op& op, const CoreSpec& core) {
  return has_sparse_operand(op) ? core.costs.sparse_speedup : 1;
}

int64_t k_per_cycle(const Op& op, const CoreSpec& core) {
  if (op.on(Attr::kHf32)) return core.hf32_k_per_cycle * speedup(op, core);
  return core.product(op.a().type, op.b().type, op.out().type)->k_per_cycle * speedup(op, core);
}

Cost cost(const Op& op, const CoreSpec& core) {
  const int64_t line = std::min(line_elements(kL0a, op.a().type), line_elements(kL0b, op.b().type));
  const int64_t steps =
      mmad_steps(op.out().rows, op.out().cols, depth_of(op), line * speedup(op, core), k_per_cycle(op, core));
  return {Cycles(steps) + core.costs.mmad_issue, core.costs.mmad_latency};
}

}  // namespace

std::vector<OpDef> cube_ops() {
  return {{
      .name = "mmad",
      .operands = {{&Role::kOut, Access::kWrite, {kL0c}},
                   {&Role::kA, Access::kRead, {kL0a}},
                   {&Role::kB, Access::kRead, {kL0b}},
                   {.role = &Role::kBias, .access = Access::kRead, .spaces = {kBt, kL0c}, .optional = true},
                   {.role = &Role::kSideA,
                    .access = Access::kRead,
                    .spaces = {kScaleA, Space::kIndex},
                    .optional = true},
                   {.role = &Role::kSideB,
                    .access = Access::kRead,
                    .spaces = {kScaleB, Space::kIndex},
                    .optional = true}},
      .attrs = {{&Attr::kRows}, {&Attr::kInit}, {&Attr::kUnitFlag}, {&Attr::kHf32}, {&Attr::kExponent}},
      .flow = Flow::kProduct,
      .pipe = always_on<Pipe::kCube>,
      .check_form = check_form,
      .needs = needs,
      .shape = shape,
      .check_shape = check_shape,
      .alignment = alignment,
      .check_limits = check_limits,
      .check_rules = check_rules,
      .can_overtake = can_overtake,
      .cost = cost,
      .depth = depth_of,
      .peak_multiply_adds =
          [](const Op& op, const CoreSpec& core) {
            return kFractalLines * kFractalLines * k_per_cycle(op, core);
          },
      .execute = multiply_tiles,
  }};
}

}  // namespace cubesim
