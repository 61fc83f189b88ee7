// Hands an instruction's tiles to the kernels of isa/vector. A tile is used where it lies if it can be, and
// is otherwise copied: one in another layout, with a stride or a mask, or a source that the destination
// overlaps.
#pragma once

#include <forward_list>

#include "isa/op/op_def.h"
#include "isa/vector/lines.h"

namespace cubesim {

class OperandLines {
 public:
  // A lane-by-lane kernel may work in place, and may be given every operand transposed.
  enum Order : uint8_t { kLaneByLane, kAny };

  OperandLines(const Op& op, const Memories& memories, Order order);

  // The destination's.
  Extents extents() const { return extents_; }
  // Null for an operand that is absent or empty. Take every source before writing.
  Lines source(const Role& role);
  Lines constant(DType type, uint64_t code);
  // `b`, or else the scalar as that type.
  Lines b_or_scalar(DType type);

  // Calls work(Lines) to write all of the destination.
  template <class Work>
  void write(Work&& work) {
    const Tile out = oriented(op_.out());
    if (is_direct(out) && !scattered_) return work(in_place(out));
    const Lines held{allocate(out.type, extents_), out.type, extents_.cols};
    work(held);
    store(held);
  }

 private:
  static bool is_direct(const Tile& tile);
  Tile oriented(const Tile& tile) const { return turned_ ? tile.transpose() : tile; }
  Lines in_place(const Tile& tile) const;
  bool is_safe_in_place(const Tile& source) const;
  uint8_t* allocate(DType type, Extents extents);
  Lines copy_of(const Tile& tile);
  Lines without_stride(const Role& role);
  void store(const Lines& held);

  const Op& op_;
  const Memories& memories_;
  Order order_;
  bool scattered_;  // the op has a mask or strides
  bool turned_;
  Extents extents_;
  std::array<uint64_t, 2> constants_{};
  size_t constants_used_ = 0;
  std::forward_list<std::vector<uint8_t>> buffers_;
};

}  // namespace cubesim
