#include "tests/support.h"

namespace cubesim {
namespace {

using testing::ElementsAre;

Report run_body(const std::string& body, const std::string& options = "") {
  return run_text("kernel k(a: f16[32, 70000], c: f32[16, 16]) {\n" + body + "\n}", options).report;
}

const std::string kSums =
    "fill l1[0]:f16[16, 16] p=1\nbarrier all\nmove l0a[0]:f16[16, 16] <- l1[0]:f16[16, 16]\nmove "
    "l0b[0]:f16[16, 16] <- l1[0]:f16[16, 16]\nbarrier all\n"
    "mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16] init\nbarrier all\n";
const std::string kStore = "fixpipe c[0, 0] <- l0c[0]:f32[16, 16]";

TEST(Findings, FaultsNameTheirKindAndLine) {
  for (const auto& [body, kind] : {std::pair("load l1[524288]:f16[1, 16] <- a[0, 0]", "bounds"),
                                   {"load l1[0]:f16[1, 16] <- a[32, 0]", "bounds"},
                                   {"load l1[0]:f16[1, 16] <- a[0, 69990]", "bounds"},
                                   {"load l1[-32]:f16[1, 16] <- a[0, 0]", "bounds"},
                                   {"load l1[8]:f16[1, 16] <- a[0, 0]", "alignment"},
                                   {"load l1[0]:f16[2, 16] <- a[0, 0]", "limit"},
                                   {"set_flag mte2 -> mte1, 8", "flag"},
                                   {"let x = 1 / block", "scalar"},
                                   {"fixpipe c[0, 0] <- l0c[0]:f32[16, 16]", "unwritten"},
                                   {"cross_wait 0", "deadlock"},
                                   {"fixpipe c[0, 0] <- l0c[0]:f32[16, 16] unit_flag=3", "deadlock"}}) {
    const Report report = run_body(body);
    ASSERT_THAT(finding_kinds(report), ElementsAre(kind)) << body;
    EXPECT_THAT(report.findings(0).lines(), ElementsAre(2)) << body;
    EXPECT_EQ(report.status(), "failed");
  }
  EXPECT_EQ(run_body("load l1[0]:f16[2, 16] <- a[0, 0]", "--chip 950pr").status(), "ok");
}

TEST(Findings, WarningsFailOnlyUnderStrict) {
  const std::string load = "load l1[0]:f16[1, 16] <- a[0, 0]\n";
  const std::string pair = "set_flag mte2 -> mte1, 0\nwait_flag mte2 -> mte1, 0\n";
  const std::string accumulate = "mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16]\n";
  const std::string padding =
      load + "barrier all\nmove l0a[0]:f16[16, 16] <- l1[0]:f16[16, 16]\nbarrier all\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"set_flag mte2 -> mte1, 0", "flag"},
      {pair + pair, "flag"},
      {load + load, "barrier"},
      {kSums + accumulate + accumulate, "barrier"},
      {"fill l1[512]:f16[16, 16]\nbarrier all\nmove l0b[0]:f16[16, 16] <- l1[512]:f16[16, 16]\n" + padding +
           "mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16] init",
       "unwritten"}};
  for (const auto& [body, kind] : cases) {
    EXPECT_THAT(finding_kinds(run_body(body)), ElementsAre(kind)) << body;
    EXPECT_EQ(run_body(body).status(), "ok");
    EXPECT_EQ(run_body(body, "--strict").status(), "failed");
  }
  EXPECT_THAT(finding_kinds(run_body(padding)), ElementsAre()) << "padding that is only moved";
}

TEST(Findings, ASetThatIsSureToBeLostHangs) {
  const std::string set = "set_flag mte2 -> mte1, 0\n";
  const std::string wait = "wait_flag mte2 -> mte1, 0\n";
  EXPECT_THAT(run_body(set + set + "barrier all\n" + wait + wait).findings(0).message(),
              HasSubstr("one was lost"));
}

TEST(Findings, BlocksThatOverwriteEachOtherRaceEvenOnOneCore) {
  for (const char* cores : {"--blocks 24", "--blocks 24 --cores 1"}) {
    const Report report = run_body(kSums + kStore, cores);
    ASSERT_THAT(finding_kinds(report), ElementsAre("race"));
    EXPECT_EQ(report.findings(0).count(), 23);
  }
}

TEST(Findings, AtomicsAddAndOnlyWarn) {
  const Finished finished =
      run_text("kernel k(c: f32[16, 16]) blocks 5 {\n" + kSums + kStore + " atomic=add\n}");
  EXPECT_THAT(finding_kinds(finished.report), ElementsAre("atomic"));
  EXPECT_EQ(finished.outputs.at("c")->value(17), 5 * 16);
}

TEST(Findings, CrossCoreFlagsOrderGm) {
  const auto kinds = [](const std::string& set, const std::string& wait) {
    return finding_kinds(run_body("cube {\n" + kSums + kStore + "\n" + set + "\n}\nvector {\n" + wait +
                                  "\nload ub[0]:f32[16, 16] <- c[0, 0]\n}"));
  };
  EXPECT_THAT(kinds("cross_set fixpipe, 3 scope=group", "cross_wait 3"), ElementsAre());
  EXPECT_THAT(kinds("", ""), ElementsAre("race"));
}

TEST(Findings, SumsCanGoBackThroughL1) {
  const Finished finished =
      run_text("kernel k(c: f32[16, 16]) {\n" + kSums + "fixpipe l1[0]:f16[16, 16] <- l0c[0]:f32[16, 16]\n" +
                   kSums.substr(kSums.find("barrier")) + kStore + "\n}",
               "--strict");
  EXPECT_EQ(finished.report.status(), "ok");
  EXPECT_EQ(finished.outputs.at("c")->value(0), 16 * 16 * 16);
}

TEST(Findings, EndlessLoopsAreRefusedAtOnce) {
  EXPECT_THAT(complaint([] { run_body("for i in 0 to 1000000000000000000 {\n}"); }),
              HasSubstr("test.tile:2: the run needs 1e+18 steps"));
  EXPECT_THAT(complaint([] { run_body("for i in 0 to 1000000 {\nfor j in 0 to 1000000 {\n}\n}"); }),
              HasSubstr("--max-steps"));
}

TEST(Findings, TimingOnlyRefusesAProgramThatReadsWhatItWrites) {
  const std::string program =
      "kernel k(n: s32[1, 8]) {\nvector {\nfill ub[0]:s32[1, 8] p=3\nbarrier all\nif subblock == 0 {\nstore "
      "n[0, 0] <- ub[0]:s32[1, 8]\n"
      "barrier all\nread x <- n[0, 0]\nlet y = 1 / (x - 3)\n}\n}\n}";
  EXPECT_THAT(finding_kinds(run_text(program).report), ElementsAre("scalar")) << "the read sees the 3";
  EXPECT_THAT(complaint([&] { run_text(program, "--timing-only"); }), HasSubstr("depends on values"));
}

}  // namespace
}  // namespace cubesim
