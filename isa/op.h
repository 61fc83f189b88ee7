// An instruction as it is issued, with every expression worked out, and the bytes that it touches.
#pragma once

#include "isa/program/instruction.h"

namespace cubesim {

enum class Access : uint8_t { kRead, kWrite, kAtomic };

struct Op {
  Opcode opcode = Opcode::kBarrier;
  Pipe pipe = Pipe::kScalar;
  int32_t line = 0;
  uint32_t given = 0;  // a bit for each attribute that the instruction has
  EnumArray<Attr, int64_t, kAttrs> attrs{};
  EnumArray<Role, Tile, kRoles> tiles{};
  double p = 0, q = 0;

  bool has(Attr attr) const { return (given >> static_cast<int>(attr) & 1) != 0; }
  bool on(Attr attr) const { return attrs[attr] != 0; }
  const Tile& out() const { return tiles[Role::kOut]; }
  const Tile& a() const { return tiles[Role::kA]; }
  const Tile& b() const { return tiles[Role::kB]; }

  bool is_mx() const { return tiles[Role::kSideA].space == Space::kScaleA; }
  bool is_sparse(Role side) const { return tiles[side].space == Space::kIndex; }
  // An mmad's K: the extent of its dense operand.
  int64_t depth() const { return is_sparse(Role::kSideA) ? b().rows : a().cols; }
  // The scales, or the indices, along it.
  int64_t side_depth() const { return is_mx() ? depth() / kMxBlock : ceil_div(depth(), 4); }
  bool does_nothing() const { return (out() && out().empty()) || (opcode == Opcode::kMmad && depth() == 0); }
  // Whether it adds to what its destination holds.
  bool accumulates() const {
    return (opcode == Opcode::kMmad || opcode == Opcode::kVsum) && !on(Attr::kInit);
  }

  // Works out each tile's window from the boxes and from `rows` and `cols`.
  void size_windows();

  // The window that the hardware really touches: moves and the cube work in whole fractals, loads in whole
  // lines.
  Tile touched(Role role) const;

  // The footprint, from which bounds checks, hazard checks, inferred ordering and traffic all derive.
  // Calls visit(role, touched tile, access), sources first.
  template <class Visit>
  void for_each_access(Visit&& visit) const {
    for (size_t i = 1; i < kRoles; ++i) {
      if (tiles[i] && !tiles[i].empty()) visit(Role(i), touched(Role(i)), Access::kRead);
    }
    if (out()) visit(Role::kOut, touched(Role::kOut), on(Attr::kAtomic) ? Access::kAtomic : Access::kWrite);
  }
};

}  // namespace cubesim
