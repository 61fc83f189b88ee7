// The scalar unit's own accesses to memory, one element at a time.
#include <cmath>

#include "base/error.h"
#include "isa/ops/table.h"

namespace cubesim {
namespace {

constexpr int kF64Mantissa = info(DType::kF64).mantissa_bits;

uint64_t low_bits(int count) { return ~uint64_t{0} >> (64 - count); }

// Indices travel in float tiles, so a NaN that is read and written again keeps its sign and its payload.
Scalar widened_nan(const DTypeInfo& format, uint64_t code) {
  const uint64_t sign = code >> (format.bits - 1) << 63;
  const uint64_t payload = (code & low_bits(format.mantissa_bits)) << (kF64Mantissa - format.mantissa_bits);
  return Scalar(static_cast<int64_t>(sign | encode(DType::kF64, INFINITY) | payload));
}

uint64_t narrowed_nan(DType type, Scalar value) {
  const auto bits = static_cast<uint64_t>(value.integer());
  const uint64_t payload = (bits & low_bits(kF64Mantissa)) >> (kF64Mantissa - info(type).mantissa_bits);
  if (payload == 0) return encode(type, NAN);
  return bits >> 63 << (bits_of(type) - 1) | encode(type, INFINITY) | payload;
}

Scalar value_of(DType type, uint64_t code) {
  if (bits_of(type) == 64) return Scalar(static_cast<int64_t>(code));
  const double value = decode(type, code);
  if (is_integer(type)) return Scalar(static_cast<int64_t>(value));
  if (std::isnan(value) && info(type).encoding == Encoding::kIeee) return widened_nan(info(type), code);
  return Scalar::of_real(value);
}

uint64_t code_of(DType type, Scalar value) {
  if (is_integer(type)) return static_cast<uint64_t>(value.integer()) & low_bits(bits_of(type));
  if (std::isnan(value.real()) && info(type).encoding == Encoding::kIeee) return narrowed_nan(type, value);
  return encode(type, value.real());
}

OpDef one_element(std::string name, const Role& role, Access access) {
  return {
      .name = std::move(name),
      .operands = {{&role, access, {Space::kGm, Space::kUb}}},
      .pipe = always_on<Pipe::kScalar>,
      .shape =
          [](Op& op) {
            Tile& tile = op.operands.nth(0).tile;
            tile = tile.with_extents(1, 1);
          },
      .alignment =
          [](const Op& /*op*/, const Tile& tile, const CoreSpec& core) {
            return tile.space == Space::kUb ? packed_size(tile.type, 1) : core.alignment[tile.space];
          },
      .cost =
          [](const Op& op, const CoreSpec& core) {
            return Cost{op.operands.begin()->value.tile.space == Space::kUb ? core.costs.scalar_ub
                                                                            : Cycles()};
          },
  };
}

OpDef read() {
  OpDef def = one_element("read", Role::kA, Access::kRead);
  def.read = [](const Op& op, const uint8_t* bytes) {
    uint64_t code = 0;
    gather_tile(reinterpret_cast<uint8_t*>(&code), bytes, op.a());
    return value_of(op.a().type, code);
  };
  return def;
}

OpDef write() {
  OpDef def = one_element("write", Role::kOut, Access::kWrite);
  def.attrs = {{.attr = &Attr::kElement, .required = true, .after = "<-"}, {&Attr::kAtomic}};
  def.check_form = [](const Op& op) {
    if (op.on(Attr::kAtomic) && (op.word<Atomic>(Attr::kAtomic) != Atomic::kAdd ||
                                 op.out().space != Space::kGm || !is_integer(op.out().type)))
      fail("an atomic write adds to an integer in GM");
  };
  def.execute = [](const Op& op, const Memories& memories) {
    uint64_t code = 0;
    if (op.on(Attr::kAtomic)) gather_tile(reinterpret_cast<uint8_t*>(&code), memories.of(op.out()), op.out());
    code = (code + code_of(op.out().type, op.attrs.at(Attr::kElement))) & low_bits(bits_of(op.out().type));
    scatter_tile(memories.of(op.out()), op.out(), reinterpret_cast<const uint8_t*>(&code));
  };
  return def;
}

}  // namespace

std::vector<OpDef> scalar_ops() { return {read(), write()}; }

}  // namespace cubesim
