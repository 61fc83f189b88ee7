// An instruction as it is issued: every expression is worked out, and it knows the bytes that it touches.
#pragma once

#include <bit>
#include <optional>

#include "isa/op/keys.h"
#include "isa/tiles/tile.h"

namespace cubesim {

struct OpDef;

// An update adds to what its tile holds. An atomic does so in GM, indivisibly. Scratch is left undefined.
enum class Access : uint8_t { kRead, kWrite, kUpdate, kAtomic, kScratch };

// The bits of an integer or of a real number. Whoever reads it knows which.
class Scalar {
 public:
  constexpr Scalar() = default;
  constexpr explicit Scalar(int64_t integer) : bits_(integer) {}
  static constexpr Scalar of_real(double real) { return Scalar(std::bit_cast<int64_t>(real)); }
  constexpr int64_t integer() const { return bits_; }
  constexpr double real() const { return std::bit_cast<double>(bits_); }

 private:
  int64_t bits_ = 0;
};

struct TileUse {
  Tile tile;
  Access access = Access::kRead;
  // What the hardware touches beyond the window: moves and the cube work in whole fractals, loads in whole
  // lines.
  int32_t extra_rows = 0, extra_cols = 0;

  bool writes() const { return access != Access::kRead; }
  Tile touched() const { return tile.with_extents(tile.rows + extra_rows, tile.cols + extra_cols); }
  void touch_up_to(const Tile& grown) {
    extra_rows = static_cast<int32_t>(grown.rows - tile.rows);
    extra_cols = static_cast<int32_t>(grown.cols - tile.cols);
  }
};

// A flag between two pipes. A barrier has only `from`, and a cross-core flag no `to`.
struct FlagName {
  Pipe from = Pipe::kScalar, to = Pipe::kScalar;
  int32_t id = 0;

  bool operator==(const FlagName&) const = default;
  std::string text() const { return name_of(from) + " -> " + name_of(to) + ", " + std::to_string(id); }
};

// More would not stay in the host's cache.
inline constexpr size_t kMostRepeats = 2048;

struct Op {
  const OpDef* def = nullptr;
  Pipe pipe = Pipe::kScalar;
  FlagName flag;  // a flag's or a barrier's settings, ready for the core
  // A source may number, from 0, the Ops outside GM that it gives again and again. Within a kernel, those of
  // one number are the same Op on the same kind of core, so they are checked and priced only once.
  std::optional<uint16_t> repeat;
  Keyed<Role, TileUse> operands;  // only those that it has, in its definition's order
  Keyed<Attr, Scalar> attrs;

  // Becomes `lender`, which must outlive it and its copies.
  void borrow(const Op& lender) {
    def = lender.def;
    pipe = lender.pipe;
    flag = lender.flag;
    repeat = lender.repeat;
    operands.borrow(lender.operands);
    attrs.borrow(lender.attrs);
  }

  // A tile in no space, if it has no such operand.
  const Tile& tile(const Role& role) const {
    static constexpr Tile kAbsent;
    const TileUse* use = operands.find(role);
    return use != nullptr ? use->tile : kAbsent;
  }
  const Tile& out() const { return tile(Role::kOut); }
  const Tile& a() const { return tile(Role::kA); }
  const Tile& b() const { return tile(Role::kB); }
  Tile touched(const Role& role) const { return operands.at(role).touched(); }

  // An absent setting is 0.
  bool has(const Attr& attr) const { return attrs.contains(attr); }
  int64_t integer(const Attr& attr) const { return setting(attr).integer(); }
  double real(const Attr& attr) const { return setting(attr).real(); }
  bool on(const Attr& attr) const { return integer(attr) != 0; }
  template <class Enum>
  Enum word(const Attr& attr) const {
    return static_cast<Enum>(integer(attr));
  }

  bool accumulates() const {
    const TileUse* use = operands.find(Role::kOut);
    return use != nullptr && use->access == Access::kUpdate;
  }

  // The footprint, from which bounds, races, written bytes, inferred order and traffic all derive.
  // Calls visit(use), sources first.
  template <class Visit>
  void for_each_access(Visit&& visit) const {
    for (const auto& [role, use] : operands) {
      if (!use.writes() && !use.tile.empty()) visit(use);
    }
    for (const auto& [role, use] : operands) {
      if (use.writes() && !use.tile.empty()) visit(use);
    }
  }

 private:
  Scalar setting(const Attr& attr) const {
    const Scalar* value = attrs.find(attr);
    return value != nullptr ? *value : Scalar();
  }
};

// Works out the windows, the accesses and `flag`, once the boxes and the settings are in place.
void complete(Op& op);

// Whether its destination or its sum is empty.
bool does_nothing(const Op& op);

}  // namespace cubesim
