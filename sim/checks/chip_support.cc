#include "sim/checks/chip_support.h"

#include "base/error.h"
#include "models/chip_file.h"

namespace cubesim {
namespace {

void require(const Chip& chip, const std::function<bool(const Chip&)>& has, std::string_view what) {
  if (!has(chip)) throw Refusal(fmt::format("UNSUPPORTED: {} has no {}{}", chip.name, what, chips_that(has)));
}

void require_product(const Chip& chip, const Op& op) {
  const bool sparse_a = op.is_sparse(Role::kSideA);
  const bool sparse_b = op.is_sparse(Role::kSideB);
  require(
      chip,
      [&](const Chip& other) {
        const ProductKind* kind = other.product(op.a().type, op.b().type, op.out().type);
        return kind != nullptr && (op.is_mx() ? kind->mx : kind->plain) && (!sparse_a || kind->sparse_a) &&
               (!sparse_b || kind->sparse_b);
      },
      fmt::format("{}{} x {} product that sums in {}",
                  op.is_mx()             ? "MX "
                  : sparse_a || sparse_b ? "sparse "
                                         : "",
                  name_of(op.a().type), name_of(op.b().type), name_of(op.out().type)));
  if (op.on(Attr::kHf32) && (op.a().type != DType::kF32 || op.out().type != DType::kF32))
    fail("hf32 needs f32 inputs and sums; remove it");
  if (Hf32(op.attrs[Attr::kHf32]) == Hf32::kTruncate)
    require(chip, &Chip::any_types, "truncating f32 mode (xf32)");
  if (op.has(Attr::kExponent) && is_integer(op.out().type))
    fail("an integer product takes no exponent; remove it");
  if ((op.a().layout != chip.native_layout(Space::kL0a) && op.a().layout != Layout::kNd) ||
      op.b().layout != Layout::kZn) {
    fail("the cube of {} reads L0A as {} (or one row as nd) and L0B as zn; remove the layouts", chip.name,
         name_of(chip.native_layout(Space::kL0a)));
  }
}

}  // namespace

void require_support(const Chip& chip, const Op& op) {
  const Tile& out = op.out();
  const Tile& source = op.a();
  if (op.opcode == Opcode::kMmad) require_product(chip, op);
  if (op.opcode == Opcode::kFixpipe) {
    const bool scaled = op.has(Attr::kQuant) || op.tiles[Role::kWords];
    require(
        chip, [&](const Chip& other) { return other.can_write(source.type, out.type, scaled); },
        fmt::format("{} fixpipe conversion from {} to {}", scaled ? "scaled" : "unscaled",
                    name_of(source.type), name_of(out.type)));
  }
  const bool crosses = op.opcode == Opcode::kFixpipe ||
                       (op.opcode == Opcode::kLoad && out.space == Space::kL1 && is_fractal(out.layout));
  if (crosses && by_column(out.layout) != by_column(source.layout) && out.type != DType::kE8m0) {
    require(chip, &Chip::transposing_gm, "transfer that transposes (nd loads as nz, and dn as zn)");
  }
  if (op.opcode == Opcode::kCrossSet && Scope(op.attrs[Attr::kScope]) == Scope::kOne) {
    require(chip, &Chip::single_vector_flags, "flag between a cube core and one vector core");
  }
  if (op.on(Attr::kAtomic) && (out.space != Space::kGm || bits_of(out.type) < 8 || is_complex(out.type))) {
    fail("an atomic store goes to GM, in a real type of 8 bits or more");
  }
}

}  // namespace cubesim
