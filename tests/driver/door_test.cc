// Options become typed requests, and a bug of ours reaches the user as one.
#include "base/invariant.h"
#include "cli/commands.h"
#include "driver/workloads/job.h"
#include "driver/workloads/workers.h"
#include "tests/support.h"

namespace cubesim {
namespace {

TEST(Requests, TheTableGivesTheDefaults) {
  EXPECT_EQ(simulation_request({}).max_steps, 2'000'000'000);
  EXPECT_EQ(view_request({}).trace_limit, 1'000'000);
  EXPECT_EQ(workload_request({}).max_rows, 100'000);
  EXPECT_EQ(matmul_request({}).alpha, 1.0);
  EXPECT_EQ(lowering_request({}).l1_share, 1);
  EXPECT_EQ(search_request({}).budget.to_calibrate, 600);
}

TEST(Requests, APrintedScheduleReadsBackAsItself) {
  const Schedule schedule{.m = {32, 64},
                          .n = {16, 48},
                          .k = {64, 128, 256},
                          .core = {128, 96},
                          .buffers = 1,
                          .swizzle = 3,
                          .split_k = kSplitPerTile,
                          .unit_flag = false,
                          .resident = Resident::kB,
                          .turn_back = true,
                          .split_tail = true};
  const ScheduleRequest read = lowering_request(flags(schedule.flags())).schedule;
  EXPECT_EQ(read.m, schedule.m);
  EXPECT_EQ(read.n, schedule.n);
  EXPECT_EQ(read.k, schedule.k);
  EXPECT_EQ(read.core, schedule.core);
  EXPECT_EQ(read.buffers, 1);
  EXPECT_EQ(read.swizzle, 3);
  EXPECT_EQ(read.split_k, kSplitPerTile);
  EXPECT_EQ(read.unit_flag, false);
  EXPECT_EQ(read.resident, Resident::kB);
  EXPECT_EQ(read.turn_back, true);
  EXPECT_EQ(read.split_tail, true);
}

TEST(Requests, ACellIsReadOnlyWhereItApplies) {
  const std::string matmul = "--m 16 --n 16 --k 16 --blocks none --bias-dtype none";
  EXPECT_TRUE(is_ok(run_row({.options = flags(matmul)}, {})));
  EXPECT_THAT(run_row({.options = flags(matmul + " --bias 16")}, {}).error(), HasSubstr("--bias-dtype"));
}

TEST(BrokenInvariant, IsExitStatus70) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(exit_status_of([]() -> int { broken_invariant("one is one"); }, {}), 70);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("cubesim: this is a bug in cubesim"));
}

TEST(BrokenInvariant, IsTheErrorOfItsRow) {
  const Row row{.name = "first", .place = "w.hlo:3", .translate = [](const Chip& /*chip*/) -> Problem {
                  broken_invariant("one is one");
                }};
  const Report report = run_row(row, {});
  EXPECT_EQ(status_of(report), Status::kError);
  EXPECT_EQ(report.name(), "first");
  EXPECT_THAT(report.error(), HasSubstr("w.hlo:3: this is a bug in cubesim"));
}

TEST(BrokenInvariant, ComesBackFromAWorker) {
  const auto run = [](size_t /*job*/) -> Report { broken_invariant("one is one"); };
  EXPECT_THROW(run_on_workers(2, 2, run, [](size_t /*job*/, const Report& /*report*/) {}), BrokenInvariant);
}

}  // namespace
}  // namespace cubesim
