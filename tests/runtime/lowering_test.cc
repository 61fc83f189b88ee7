#include <algorithm>

#include "tests/support.h"

namespace cubesim {
namespace {

TEST(Lowering, TrafficEqualsTheClosedForm) {
  const int64_t m = 512;
  const int64_t n = 768;
  const int64_t k = 1024;
  const auto traffic = [](const std::string& more) {
    return matmul(
               "--m 512 --n 768 --k 1024 --tile-m 64,128 --tile-n 128,256 --tile-k 64,256,128 "
               "--timing-only " +
               more)
        .traffic();
  };
  const auto plain = traffic("");
  EXPECT_EQ(plain.at("gm_to_l1"), 2 * (m * k * (n / 256) + k * n * (m / 128)));
  EXPECT_EQ(plain.at("l1_to_l0a"), 2 * m * k * (n / 128));
  EXPECT_EQ(plain.at("l1_to_l0b"), 2 * k * n * (m / 64));
  EXPECT_EQ(plain.at("l0c_to_gm"), 2 * m * n);
  EXPECT_EQ(plain.at("hbm_read"), 2 * (m * k + k * n));
  EXPECT_EQ(traffic("--resident a --core-tile 128x768").at("gm_to_l1"), 2 * (m * k + k * n * (m / 128)));
  EXPECT_EQ(traffic("--bias 768").at("l1_to_bt"), 4 * n * (m / 64));
}

TEST(Lowering, BitsDoNotDependOnTilingThreadsOrVectorWidth) {
  for (const std::string type : {"f16", "f32", "s8", "e4m3 --mx", "f16 --acc-dtype f16", "f64"}) {
    const std::string problem = "--chip generic --no-verify --m 70 --n 100 --k 200 --dtype " + type;
    const Finished first = matmul_verb(flags(problem + " --split-k 1 --threads 1"));
    for_each_vector_target([&] {
      const Finished other = matmul_verb(flags(problem + " --split-k 1 --threads 3"));
      EXPECT_TRUE(same_bytes(*first.outputs.at("out"), *other.outputs.at("out"))) << type;
      EXPECT_EQ(first.report.cycles(), other.report.cycles());
    });
    const Finished tiled =
        matmul_verb(flags(problem + " --tile-m 24,48 --tile-n 32,64 --tile-k 64,128,64 --buffers 1"));
    EXPECT_TRUE(same_bytes(*first.outputs.at("out"), *tiled.outputs.at("out"))) << type;
  }
}

TEST(Lowering, LongRunsVerifyOnSeveralThreads) {
  for (const std::string more : {"", "--split-k 3", "--split-k 3 --dtype s8", "--activation gelu"}) {
    EXPECT_EQ(
        matmul(
            "--m 128 --n 128 --k 1024 --tile-m 16 --tile-n 32 --tile-k 32 --cores 4 --threads 4 --strict " +
            more)
            .status(),
        "ok")
        << more;
  }
}

TEST(Lowering, TheEmittedProgramAndTimingOnlyAgreeWithTheRun) {
  const std::string problem = "--a 3x50x130 --b 130x90 --b-format nz --bias 90 --split-k 2";
  const Finished lowered = matmul_verb(flags(problem));
  const Finished rerun = run_text(lowered.source);
  EXPECT_TRUE(same_bytes(*lowered.outputs.at("out"), *rerun.outputs.at("out")));
  EXPECT_EQ(rerun.report.cycles(), lowered.report.cycles());
  EXPECT_EQ(matmul(problem + " --timing-only").cycles(), lowered.report.cycles());
}

TEST(Lowering, TheScheduleReproducesTheRun) {
  for (const std::string problem : {"--m 16 --n 256 --k 16384", "--m 20000 --n 64 --k 576",
                                    "--m 1000 --n 3000 --k 500", "--batch 50 --m 33 --n 70 --k 64"}) {
    const Report chosen = matmul(problem + " --timing-only");
    EXPECT_EQ(matmul(problem + " --timing-only " + chosen.schedule()).cycles(), chosen.cycles()) << problem;
  }
}

TEST(Lowering, ProgramsStaySmallAndBatchesSpreadOverTheCores) {
  const Finished many = matmul_verb(flags("--a 40x1x16x32 --b 50x32x16 --timing-only"));
  EXPECT_EQ(many.report.cores_used(), 24);
  EXPECT_LT(std::ranges::count(many.source, '\n'), 80);
  EXPECT_EQ(many.report.traffic().at("hbm_read"), 2 * (40 + 50) * 16 * 32) << "nothing broadcast is copied";
}

TEST(Lowering, IntegerSumsKeepTheFractionsOfFloatAddends) {
  const auto one_value = [](DType type, double value) {
    auto tensor = std::make_shared<Tensor>(type, Shape{1, 1});
    tensor->set(0, value);
    return tensor;
  };
  const auto result = [&](const std::string& more) {
    Options options = flags("--a three --b three " + more);
    options.arrays = {{"three", one_value(DType::kS8, 3)},
                      {"quarter", one_value(DType::kF32, 0.25)},
                      {"large", one_value(DType::kF32, 0x1p24)}};
    return matmul_verb(options).outputs.at("out")->value(0);
  };
  EXPECT_EQ(result("--out-dtype f32 --c quarter --beta 1"), 9.25);
  EXPECT_EQ(result("--out-dtype f32 --c quarter --beta 3"), 9.75);
  EXPECT_EQ(result("--out-dtype f32 --bias quarter --alpha 2"), 18.25);
  EXPECT_EQ(result("--out-dtype s8 --c quarter --beta 1 --quant-scale 4"), 37);
  EXPECT_EQ(result("--out-dtype s32 --c large --beta 1"), 0x1p24 + 9) << "which f32 cannot hold";
}

TEST(Schedule, ALargeProductKeepsTheCubeBusy) {
  const Finished large = matmul_verb(flags("--m 8192 --n 8192 --k 8192 --timing-only"));
  EXPECT_GE(busy_ratio(large.report, "cube"), 0.8);
  EXPECT_LT(std::ranges::count(large.source, '\n'), 100);
}

TEST(Schedule, SplitsKOnlyWhenNoTileIsGivenAndSaysSo) {
  const std::string deep = "--m 128 --n 128 --k 32768 --timing-only";
  EXPECT_THAT(matmul(deep).notes(), testing::Contains(HasSubstr("K was split")));
  EXPECT_THAT(matmul(deep + " --tile-m 64").schedule(), HasSubstr("--split-k 1 "));
}

TEST(Schedule, SwizzlingLiftsTheHitRateOfAProductThatOverflowsL2) {
  const std::string problem =
      "--m 4096 --n 12288 --k 1024 --set l2_mib=12 --tile-m 128 --tile-n 256 --tile-k 64,256 --timing-only "
      "--swizzle ";
  EXPECT_LT(matmul(problem + "1").l2_hit_rate(), 0.4);
  EXPECT_GT(matmul(problem + "8").l2_hit_rate(), 0.85);
}

}  // namespace
}  // namespace cubesim
