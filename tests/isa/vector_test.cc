#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <random>

#include "isa/ops/lane_function.h"
#include "isa/vector/rounding.h"
#include "tests/isa/one_op.h"
#include "tests/support.h"

namespace cubesim {
namespace {

constexpr int64_t kCount = 1003;  // so that every vector width has a tail

// Half are any bits at all, and half are numbers of the size that kernels have.
std::vector<uint8_t> random_ub() {
  std::mt19937 random(7);
  std::normal_distribution<float> ordinary(0, 8);
  std::vector<uint8_t> bytes(65536);
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const uint32_t word = random() % 2 == 0 ? random() : std::bit_cast<uint32_t>(ordinary(random));
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

void expect_same_on_every_target(const std::string& line) {
  static const Chip kChip = ChipFile::load("generic").chip();
  static const std::vector<uint8_t> kBefore = random_ub();
  const Op op = one_op(line, kChip);
  std::vector<uint8_t> first;
  for_each_vector_target([&] {
    std::vector<uint8_t> ub = kBefore;
    Memories memories{.core = &kChip};
    memories.buffers[Space::kUb] = ub.data();
    op.def->execute(op, memories);
    if (first.empty()) first = ub;
    EXPECT_TRUE(ub == first) << line;
  });
  EXPECT_FALSE(first == kBefore) << line;
}

std::string tile(int place, std::string_view type) {
  return fmt::format("ub[{}]:{}[1, {}]", place * 16384, type, kCount);
}

TEST(VectorUnit, ElementwiseResultsAreTheSameOnEveryTarget) {
  for (const LaneFunction& function : lane_functions()) {
    std::vector<std::string_view> types;
    if (function.kernels.floats != nullptr) types = {"f32", "f16"};
    if (function.kernels.integers != nullptr) types.insert(types.end(), {"s32", "s64"});
    for (const std::string_view type : types) {
      std::string line = fmt::format("{} {} <- {}", function.name,
                                     tile(0, function.family == LaneFamily::kQuantise ? "s8" : type),
                                     tile(1, function.family == LaneFamily::kDequantise ? "s8" : type));
      if (function.sources > 1) line += ", " + tile(2, type);
      if (function.sources > 2) line += " c=" + tile(3, type);
      expect_same_on_every_target(line);
    }
  }
}

TEST(VectorUnit, ConversionsAreTheSameOnEveryTarget) {
  for (const std::string& rounding : kRoundingNames) {
    for (const std::string_view from : {"f32", "s32"}) {
      for (const std::string_view to : {"f32", "f16", "bf16", "e4m3", "s32", "s8"})
        expect_same_on_every_target(
            fmt::format("vconvert {} <- {} round={}", tile(0, to), tile(1, from), rounding));
    }
  }
}

}  // namespace
}  // namespace cubesim
