#include "tests/support.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

const std::vector<std::string> kProblems = {
    "--m 300 --n 500 --k 700 --bias 500", "--m 64 --n 64 --k 4096 --split-k 4 --activation gelu",
    "--m 1024 --n 1024 --k 256 --set l2_mib=1 --unit-flag off", "--chip kirin9030 --m 200 --n 200 --k 200"};

TEST(Profile, BytesAreConservedBetweenTiers) {
  for (const std::string& problem : kProblems) {
    const Report report = matmul(problem + " --timing-only");
    const auto& bytes = report.traffic();
    EXPECT_EQ(bytes.at("l2_read"), bytes.at("l2_read_hit") + bytes.at("hbm_read"));
    EXPECT_EQ(bytes.at("l2_read") + bytes.at("l2_write") - report.waste().at("short_rows"),
              bytes.at("gm_to_l1") + bytes.at("gm_to_ub") + bytes.at("l0c_to_gm") + bytes.at("ub_to_gm"));
    EXPECT_EQ(bytes.at("l1_to_l0a") + bytes.at("l1_to_l0b") - report.waste().at("padding"),
              bytes.at("l0a_to_cube") + bytes.at("l0b_to_cube"));
    EXPECT_LE(bytes.at("hbm_write"), bytes.at("l2_write"));
    int64_t read = 0;
    int64_t by_core = 0;
    for (const pb::TensorReport& tensor : report.tensors()) read += tensor.gm_read();
    for (const pb::CoreReport& core : report.per_core()) by_core += count_in(core.traffic(), "gm_to_l1");
    EXPECT_EQ(read, bytes.at("gm_to_l1") + bytes.at("gm_to_ub"));
    EXPECT_EQ(by_core, bytes.at("gm_to_l1"));
  }
}

TEST(Profile, TimeAddsUpByPipeByLineAndAlongTheCriticalPath) {
  for (const std::string& problem : kProblems) {
    const Report report = matmul(problem + " --timing-only");
    for (const auto& [name, pipe] : report.pipes()) {
      EXPECT_GE(pipe.idle_cycles(), 0) << name;
      if (name.ends_with("scalar")) continue;
      int64_t by_line = 0;
      for (const pb::LineReport& line : report.lines())
        by_line += line.pipe() == name ? line.busy_cycles() + line.waiting_cycles() : 0;
      EXPECT_EQ(by_line + pipe.idle_cycles(), report.cycles() * pipe.cores()) << name;
    }
    int64_t chain = 0;
    for (const pb::PathStep& step : report.critical_path()) chain += step.cycles();
    EXPECT_EQ(chain, report.cycles());
  }
}

TEST(Profile, OverlapPays) {
  const std::string problem =
      "--m 1024 --n 1024 --k 2048 --tile-m 128 --tile-n 256 --tile-k 64,256 --timing-only ";
  EXPECT_LT(matmul(problem + "--buffers 2").cycles() * 3, matmul(problem + "--buffers 1").cycles() * 2);
  EXPECT_LT(matmul(problem + "--unit-flag on").cycles(), matmul(problem + "--unit-flag off").cycles());
}

TEST(Profile, SplitsAHandWorkedRun) {
  // The move takes cycles 1 to 258. The wait is issued at 3 and ends at 260; the mmad then takes 514 + 21.
  const Report report = run_text(
                            "kernel k() {\nmove l0b[0]:f16[64, 256] <- l1[0]:f16[64, 256]\nset_flag mte1 -> "
                            "cube, 0\nwait_flag mte1 -> cube, 0\n"
                            "mmad l0c[0]:f32[128, 256] <- l0a[0]:f16[128, 64], l0b[0]:f16[64, 256] init\n}",
                            "--timing-only --set mte1_efficiency=1")
                            .report;
  const pb::PipeReport& cube = report.pipes().at("cube");
  EXPECT_EQ(std::tuple(cube.busy_cycles(), cube.waiting_cycles(), cube.idle_cycles()),
            std::tuple(535, 257, 3));
  EXPECT_EQ(std::pair(cube.waits(0).for_pipe(), cube.waits(0).line()), std::pair(std::string("mte1"), 4));
  std::vector<std::string> path;
  for (const pb::PathStep& step : report.critical_path())
    path.push_back(fmt::format("{} {} {} {}", step.pipe(), step.doing(), step.line(), step.cycles()));
  EXPECT_THAT(
      path, testing::ElementsAre("cube work 5 535", "mte1 work 2 257", "cube flag 5 2", "scalar issue 2 1"));
}

TEST(Profile, TheCriticalPathIsExactHoweverLongAndWhateverItsLines) {
  // Each of 40 lines runs 300 times, and holds the pipe for a start-up of 1 and 2 cycles for each fractal.
  std::string text = "kernel k() {\nfor i in 0 to 300 {\n";
  for (int fractals = 8; fractals < 48; ++fractals)
    text += fmt::format("move l0a[0]:f16[16, {0}] <- l1[0]:f16[16, {0}]\n", 16 * fractals);
  const Report report = run_text(text + "}\n}", "--timing-only --set mte1_efficiency=1").report;
  ASSERT_EQ(report.critical_path_size(), 41);
  for (const pb::PathStep& step : report.critical_path()) {
    const int fractals = step.line() - 3 + 8;
    EXPECT_EQ(step.cycles(), step.doing() == "issue" ? 2 : 300 * (1 + 2 * fractals)) << step.line();
  }
}

TEST(Profile, NoViewChangesTheReport) {
  for (const std::string& problem : kProblems)
    EXPECT_EQ(to_json(matmul(problem + " --trace /dev/null --html /dev/null")), to_json(matmul(problem)));
}

TEST(Verdict, NamesTheLimitAndItsAdviceHolds) {
  const std::string square = "--m 3072 --n 4096 --k 2048 --l2 warm --timing-only ";
  EXPECT_EQ(matmul(square + "--dtype f32").bound(), "cube");
  EXPECT_EQ(matmul("--m 16 --n 8192 --k 8192 --trans-b --timing-only").bound(), "hbm");
  struct Case {
    std::string slow, bound, advice, cure;
  };
  for (const Case& one :
       std::vector<Case>{{"--tile-m 32,128 --tile-n 128,256 --tile-k 128,256", "mte1",
                          "b is read from L1 96 times, once for each tile along M", "--tile-m 64,128"},
                         {"--tile-m 128 --tile-n 64 --tile-k 128,256 --cores 6", "gm_to_l1",
                          "b is moved in rows of 128 B", "--tile-n 256 --tile-k 64,256"},
                         {"--tile-m 128 --tile-n 256 --tile-k 64,256 --buffers 1", "synchronisation",
                          "the pipes take turns", "--buffers 2"}}) {
    const Report slow = matmul(square + one.slow);
    EXPECT_EQ(slow.bound(), one.bound);
    EXPECT_THAT(slow.verdict(), HasSubstr(one.advice));
    EXPECT_LT(matmul(square + one.slow + " " + one.cure).cycles() * 5, slow.cycles() * 4) << one.bound;
  }
}

}  // namespace
}  // namespace cubesim
