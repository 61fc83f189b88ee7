// How masks, repeats and strides become tiles: a row stands for a repeat, and a column for a lane.
#pragma once

#include "ascend_c/tensors.h"

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

// Strides count blocks of 32 bytes.
struct BinaryRepeatParams {
  constexpr BinaryRepeatParams() = default;
  constexpr BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                               uint8_t src0_repeat, uint8_t src1_repeat)
      : dstBlkStride(dst_block),
        src0BlkStride(src0_block),
        src1BlkStride(src1_block),
        dstRepStride(dst_repeat),
        src0RepStride(src0_repeat),
        src1RepStride(src1_repeat) {}

  uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
  uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

struct UnaryRepeatParams {
  constexpr UnaryRepeatParams() = default;
  constexpr UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat, uint8_t src_repeat)
      : dstBlkStride(dst_block),
        srcBlkStride(src_block),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat) {}

  uint16_t dstBlkStride = 1, srcBlkStride = 1;
  uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct CopyRepeatParams {
  constexpr CopyRepeatParams() = default;
  constexpr CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
      : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst_repeat), srcRepeatSize(src_repeat) {}

  uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

struct BrcbRepeatParams {
  constexpr BrcbRepeatParams() = default;
  constexpr BrcbRepeatParams(uint16_t dst_block, uint16_t dst_repeat)
      : dstBlkStride(dst_block), dstRepStride(dst_repeat) {}

  uint16_t dstBlkStride = 1, dstRepStride = 8;
};

namespace detail {

inline constexpr int64_t kBlocksInRepeat = kRepeat / kBlock;

constexpr uint64_t low_bits(int64_t count) {
  return count <= 0 ? 0 : count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

struct LaneBits {
  uint64_t low, high;

  static LaneBits first(int64_t lanes) { return {low_bits(lanes), low_bits(lanes - 64)}; }
  // One past the last lane that is set.
  int64_t end() const {
    return high != 0 ? 128 - __builtin_clzll(high) : low != 0 ? 64 - __builtin_clzll(low) : 0;
  }
  bool has_gaps() const { return __builtin_popcountll(low) + __builtin_popcountll(high) != end(); }
};

// A call's mask: a number of lanes, or their bits.
class Mask {
 public:
  Mask(uint64_t lanes) : lanes_(lanes) {}
  template <class Word>
  Mask(Word* bits) : bits_(bits) {}

  // It becomes the core's.
  void set() const {
    if (bits_ != nullptr) return set_vector_mask(bits_[1], bits_[0]);
    if (modes().mask_counts) return set_vector_mask(0, lanes_);
    const LaneBits bits = LaneBits::first(static_cast<int64_t>(lanes_));
    set_vector_mask(bits.high, bits.low);
  }

 private:
  uint64_t lanes_ = 0;
  const uint64_t* bits_ = nullptr;
};

// Some of a call's repeats, which have the same lanes.
struct Repeats {
  int64_t first, count;
  LaneBits lanes;
};

// Calls visit(Repeats) for those that the core's mask selects. In counter mode, the last may have fewer
// lanes.
template <class Visit>
void for_each_masked(int64_t repeats, int64_t lanes_in_repeat, bool one_by_one, Visit&& visit) {
  const Modes mask = modes();
  LaneBits lanes = LaneBits::first(lanes_in_repeat);
  int64_t rest = 0;
  if (mask.mask_counts) {
    const auto count = static_cast<uint32_t>(mask.mask_low);
    repeats = count / lanes_in_repeat;
    rest = count % lanes_in_repeat;
  } else {
    lanes = {lanes.low & mask.mask_low, lanes.high & mask.mask_high};
  }
  const int64_t at_once = one_by_one ? 1 : repeats;
  for (int64_t first = 0; first < repeats && lanes.end() > 0; first += at_once)
    visit(Repeats{first, at_once, lanes});
  if (rest > 0) visit(Repeats{repeats, 1, LaneBits::first(rest)});
}

struct Strided {
  Start start;
  int64_t block_stride = 1, repeat_stride = kBlocksInRepeat;
};

// An elementwise instruction, with its operands in the order "out", "a", "b", "c". One in no space is absent.
struct LaneCall {
  static constexpr int kMostOperands = 4;
  static constexpr Strided kAbsent{{Space::kNone, Type::kU8, 0}};

  const char* instruction;
  Strided operands[kMostOperands];
  Field settings[2];

  // The count form.
  void over_count(int64_t count) const {
    Operand tiles[kMostOperands];
    for (int i = 0; i < kMostOperands; ++i) tiles[i] = operands[i].start.tile(1, count);
    issue(instruction,
          {{"out", tiles[0]}, {"a", tiles[1]}, {"b", tiles[2]}, {"c", tiles[3]}, settings[0], settings[1]});
    set_mask_norm();
    set_vector_mask(~uint64_t{0}, ~uint64_t{0});
  }

  // Repeats that write one place go one by one, as each may read what the last has left there.
  void over_repeats(bool sets_mask, const Mask& mask, int64_t repeats) const {
    if (sets_mask) mask.set();
    int widest = 16;  // the mask has 128 bits
    for (const Strided& operand : operands) widest = max(widest, bits_of(operand.start.type));
    for_each_masked(repeats, kRepeat * 8 / widest, operands[0].repeat_stride == 0,
                    [this](const Repeats& some) { issue_repeats(some); });
  }

 private:
  void issue_repeats(const Repeats& repeats) const {
    static constexpr const char* kStrideNames[] = {"out_stride", "a_stride", "b_stride", "c_stride"};
    const int64_t lanes = repeats.lanes.end();
    Operand tiles[kMostOperands];
    Field strides[kMostOperands];
    for (int i = 0; i < kMostOperands; ++i) {
      const auto& [start, block_stride, repeat_stride] = operands[i];
      const int64_t block = elements_in(kBlock, start.type);
      const bool strided = lanes > block && block_stride != 1;
      tiles[i] = start.plus_bytes(repeats.first * repeat_stride * kBlock)
                     .tile(repeat_stride == 0 ? 1 : repeats.count,
                           strided && block_stride == 0 ? block : lanes, Layout::kNd, repeat_stride * block);
      strides[i] = when(strided, {kStrideNames[i], block_stride});
    }
    const bool gaps = repeats.lanes.has_gaps();
    issue(instruction, {{"out", tiles[0]},
                        {"a", tiles[1]},
                        {"b", tiles[2]},
                        {"c", tiles[3]},
                        settings[0],
                        settings[1],
                        strides[0],
                        strides[1],
                        strides[2],
                        strides[3],
                        when(gaps, {"lanes", repeats.lanes.low}),
                        when(gaps, {"lanes_high", repeats.lanes.high})});
  }
};

}  // namespace detail

inline void SetMaskCount() { set_mask_count(); }
inline void SetMaskNorm() { set_mask_norm(); }
inline void ResetMask() { set_vector_mask(~uint64_t{0}, ~uint64_t{0}); }

template <class T, MaskMode kMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
  set_vector_mask(high, low);
}
template <class T, MaskMode kMode = MaskMode::NORMAL>
void SetVectorMask(int32_t lanes) {
  if (kMode == MaskMode::COUNTER) return set_vector_mask(0, lanes);
  const detail::LaneBits bits = detail::LaneBits::first(lanes);
  set_vector_mask(bits.high, bits.low);
}

}  // namespace AscendC
