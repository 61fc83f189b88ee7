// Reductions within each repeat, and within each block.
#pragma once

#include "ascend_c/lanes.h"

namespace AscendC {

enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class ReduceType { SUM, MAX, MIN };

namespace detail {

struct Fold {
  ReduceType type;
  bool by_block;
  ReduceOrder order;

  // The destination's stride counts the results of a whole repeat.
  void run(Start dst, int64_t dst_stride, const Strided& src, int64_t repeats) const {
    static constexpr const char* kInstructions[] = {"vfoldsum", "vfoldmax", "vfoldmin"};
    static constexpr const char* kGives[] = {"value_index", "index_value", nullptr, "index"};
    if (order == ReduceOrder::ORDER_ONLY_INDEX) dst.type = Type::kU32;
    const bool pairs = order == ReduceOrder::ORDER_VALUE_INDEX || order == ReduceOrder::ORDER_INDEX_VALUE;
    const int64_t results = by_block ? kBlocksInRepeat : pairs ? 2 : 1;
    const int64_t block = elements_in(kBlock, src.start.type);
    const auto fold = [&](const Repeats& some) {
      // Results need not start on a block, but a tile does.
      const Start first = dst.plus(some.first * dst_stride * results);
      const int64_t skipped = elements_in(first.address % kBlock, dst.type);
      const Operand target =
          first.plus(-skipped).tile(some.count, skipped + results, Layout::kNd, dst_stride * results);
      const Operand source = src.start.plus(some.first * src.repeat_stride * block)
                                 .tile(some.count, (kBlocksInRepeat - 1) * src.block_stride * block + block,
                                       Layout::kNd, src.repeat_stride * block);
      issue(kInstructions[static_cast<int>(type)], {{"out", target.at(0, skipped)},
                                                    {"a", source},
                                                    {"lanes", some.lanes.low},
                                                    {"lanes_high", some.lanes.high},
                                                    {"a_stride", src.block_stride},
                                                    {"by_block", by_block},
                                                    {"gives", kGives[static_cast<int>(order)]}});
    };
    for_each_masked(repeats, kBlocksInRepeat * block, dst_stride == 0 || src.repeat_stride == 0, fold);
  }
};

}  // namespace detail

template <ReduceType kType, class T, bool kSetsMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Mask mask, int32_t repeats,
                  int32_t dst_repeat_stride, int32_t src_block_stride, int32_t src_repeat_stride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
  if (detail::kOnCube) return;
  if (kSetsMask) mask.set();
  const detail::Fold fold{kType, false, kType == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order};
  fold.run(dst.start(), dst_repeat_stride, {src.start(), src_block_stride, src_repeat_stride}, repeats);
}

template <ReduceType kType, class T, bool kSetsMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Mask mask, int32_t repeats,
                     int32_t dst_repeat_stride, int32_t src_block_stride, int32_t src_repeat_stride) {
  if (detail::kOnCube) return;
  if (kSetsMask) mask.set();
  const detail::Fold fold{kType, true, ReduceOrder::ORDER_ONLY_VALUE};
  fold.run(dst.start(), dst_repeat_stride, {src.start(), src_block_stride, src_repeat_stride}, repeats);
}

// The older names. Those for blocks take the repeats before the mask.
#define CUBESIM_REDUCTIONS(Name, kType)                                                                   \
  template <class T, bool kSetsMask = true>                                                               \
  void WholeReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Mask mask,         \
                         int32_t repeats, int32_t dst_repeat_stride, int32_t src_block_stride,            \
                         int32_t src_repeat_stride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) { \
    ReduceRepeat<kType, T, kSetsMask>(dst, src, mask, repeats, dst_repeat_stride, src_block_stride,       \
                                      src_repeat_stride, order);                                          \
  }                                                                                                       \
  template <class T, bool kSetsMask = true>                                                               \
  void BlockReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,           \
                         detail::Mask mask, int32_t dst_repeat_stride, int32_t src_block_stride,          \
                         int32_t src_repeat_stride) {                                                     \
    ReduceDataBlock<kType, T, kSetsMask>(dst, src, mask, repeats, dst_repeat_stride, src_block_stride,    \
                                         src_repeat_stride);                                              \
  }
CUBESIM_REDUCTIONS(Sum, ReduceType::SUM)
CUBESIM_REDUCTIONS(Max, ReduceType::MAX)
CUBESIM_REDUCTIONS(Min, ReduceType::MIN)
#undef CUBESIM_REDUCTIONS

}  // namespace AscendC
