#include <gmock/gmock.h>

#include "isa/numbers/convert.h"
#include "isa/ops/table.h"
#include "tests/isa/one_op.h"

namespace cubesim {
namespace {

using enum DType;
using enum Space;
using testing::ElementsAre;

// Every memory is 4 KiB of 0xFF, and is read and written by the offsets of hardware manuals, not through
// tiles.
class Effects : public testing::Test {
 protected:
  Effects() {
    for (size_t space = 0; space < kSpaces; ++space) bytes_[space].assign(4096, 0xFF);
  }

  void put(Space space, DType type, int64_t first, const std::vector<double>& values) {
    for (const double value : values) store_code(type, bytes_[space].data(), first++, encode(type, value));
  }

  std::vector<double> get(Space space, DType type, int64_t first, int64_t count) const {
    std::vector<double> values;
    for (int64_t i = first; i < first + count; ++i)
      values.push_back(decode(type, load_code(type, bytes_[space].data(), i)));
    return values;
  }

  void run(const std::string& line) {
    const std::array<uint8_t*, 1> arguments = {bytes_[kGm].data()};
    Memories memories{.core = &chip_, .arguments = arguments};
    for (const Space space : kLocalSpaces) memories.buffers[space] = bytes_[space].data();
    const Op op = one_op(line, chip_);
    op.def->execute(op, memories);
  }

 private:
  Chip chip_ = ChipFile::load("910b2").chip();
  PerSpace<std::vector<uint8_t>> bytes_;
};

TEST_F(Effects, ALoadIntoFractalsZeroesTheRestOfEachLineAndNoMore) {
  put(kGm, kS8, 0, {1, 2, 3, 4, 5, 6});
  run("load l1[0]:s8[2, 3] <- g[0]:s8[2, 3]");
  EXPECT_THAT(get(kL1, kS8, 0, 4), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(get(kL1, kS8, 31, 5), ElementsAre(0, 4, 5, 6, 0));
  EXPECT_THAT(get(kL1, kS8, 63, 2), ElementsAre(0, -1));
}

TEST_F(Effects, AMoveIntoL0bTransposesEachFractal) {
  put(kL1, kF16, 2 * 16 + 5, {7});  // row 2, column 5
  run("move l0b[0]:f16[16, 16] <- l1[0]:f16[16, 16]");
  EXPECT_THAT(get(kL0b, kF16, 5 * 16 + 2, 1), ElementsAre(7));
}

TEST_F(Effects, AProductStartsFromItsBiasAndThenAccumulates) {
  put(kL0a, kF16, 0, {1, 2});
  put(kL0a, kF16, 16, {3, 4});
  put(kL0b, kF16, 0, {5, 7});  // column 0
  put(kL0b, kF16, 16, {6, 8});
  put(kBt, kF32, 0, {100, 200});
  const std::string product =
      "mmad l0c[0]:f32[2, 2] <- l0a[0]:f16[2, 2], l0b[0]:f16[2, 2] bias=bt[0]:f32[1, 2]";
  run(product + " init");
  EXPECT_THAT(get(kL0c, kF32, 0, 2), ElementsAre(119, 222));
  run(product);
  EXPECT_THAT(get(kL0c, kF32, 16, 2), ElementsAre(100 + 2 * 43, 200 + 2 * 50));
}

TEST_F(Effects, TheFixpipeAppliesReluThenScaleThenOffset) {
  put(kL0c, kS32, 0, {-8, 5, 7, 1000});
  // A scale of 0.5, an offset of 3, and a signed result. 2.5 and 3.5 round to even.
  const uint64_t word = 0x3F000000 | uint64_t{3} << 37 | uint64_t{1} << 46;
  run(fmt::format("fixpipe g[0]:s8[1, 4] <- l0c[0]:s32[1, 4] relu quant={}", word));
  EXPECT_THAT(get(kGm, kS8, 0, 5), ElementsAre(3, 5, 7, 127, -1));
}

TEST_F(Effects, AtomicStoresCombineWithGm) {
  put(kGm, kF32, 0, {10, -10});
  put(kUb, kF32, 0, {1, 2});
  run("store g[0]:f32[1, 2] <- ub[0]:f32[1, 2] atomic=add");
  EXPECT_THAT(get(kGm, kF32, 0, 2), ElementsAre(11, -8));
  run("store g[0]:f32[1, 2] <- ub[0]:f32[1, 2] atomic=max");
  EXPECT_THAT(get(kGm, kF32, 0, 2), ElementsAre(11, 2));
}

TEST_F(Effects, VectorOperandsRepeatAndReduceAlongExtentsOfOne) {
  put(kUb, kF32, 0, {1, -2});  // rows start on 32 bytes
  put(kUb, kF32, 8, {3, -4});
  put(kUb, kF32, 16, {10, 20});
  run("vmul ub[0]:f32[2, 2] <- ub[0]:f32[2, 2], ub[64]:f32[1, 2]");
  EXPECT_THAT(get(kUb, kF32, 8, 2), ElementsAre(30, -80));
  run("vsum ub[64]:f32[1, 2] <- ub[0]:f32[2, 2]");
  EXPECT_THAT(get(kUb, kF32, 16, 2), ElementsAre(10 + 10 + 30, 20 - 40 - 80));
  run("vamax ub[96]:f32[1, 1] <- ub[0]:f32[2, 2]");
  run("vadd ub[96]:f32[1, 1] <- ub[96]:f32[1, 1] p=0.5");
  EXPECT_THAT(get(kUb, kF32, 24, 1), ElementsAre(80.5));
  run("vcmul ub[0]:f32[1, 2] <- ub[0]:f32[1, 2] q=1");  // (10 - 40i) i
  EXPECT_THAT(get(kUb, kF32, 0, 2), ElementsAre(40, 10));
}

TEST(InstructionTable, EveryDefinitionIsWhole) {
  for (const OpDef& def : op_table()) {
    EXPECT_EQ(op_named(def.name), &def) << "two are named " << def.name;
    EXPECT_NE(def.pipe, nullptr) << def.name;
    const bool data = def.sync == Sync::kNone;
    EXPECT_EQ(def.cost != nullptr, data) << def.name;
    EXPECT_EQ((def.execute != nullptr) + (def.read != nullptr), data && def.name != "claim" ? 1 : 0)
        << def.name;
    EXPECT_EQ(def.operands.empty(), !data) << def.name;
  }
}

}  // namespace
}  // namespace cubesim
