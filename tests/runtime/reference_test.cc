// The verifier must fail on a kernel that is subtly wrong.
#include "driver/runs/runs.h"
#include "isa/text/tile_text.h"
#include "tests/support.h"

namespace cubesim {
namespace {

// Lowers the operation, changes the program's text, runs that on the operation's data and verifies it.
int64_t mismatches(const std::string& text, const std::string& from, const std::string& to) {
  const Options options = flags(text);
  const Setup setup(simulation_request(options));
  const Operation operation = matmul_operation(matmul_request(options), setup);
  const Lowered lowered = lower(operation.problem, target_of(operation, setup, lowering_request(options)));
  std::string source = lowered.program.source;
  source.replace(source.find(from), from.size(), to);

  const OperandData data = prepare_operands(operation, setup);
  RunRequest request;
  std::vector<const Tensor*> tensors;
  for (size_t i = 0; i < data.tensors.size(); ++i) {
    const std::string& name = operation.problem.tensors[i].name;
    request.arguments.push_back({name, {name, data.tensors[i]}});
    tensors.push_back(data.tensors[i].get());
  }
  run_program(parse_tile(source, "changed.tile"), simulation_request({}), request, {});
  const Tiling& tiling = lowered.products[0].tiling;
  return verify(operation.problem, tensors, std::array{Summation{tiling.slice, tiling.m0, tiling.n0}})
      .mismatches;
}

void expect_caught(const std::string& text, const std::string& from, const std::string& to) {
  EXPECT_EQ(mismatches(text, from, from), 0);
  EXPECT_GT(mismatches(text, from, to), 0);
}

const std::string kTiles = " --tile-m 32 --tile-n 32 --tile-k 64 ";

TEST(Verifier, CatchesADroppedStep) {
  expect_caught("--m 64 --n 64 --k 256" + kTiles, "init=(k_outer == 0)", "init=(k_outer <= 64)");
}

TEST(Verifier, CatchesADroppedStepThatTheToleranceHides) {
  expect_caught("--chip kirin9030 --m 32 --n 32 --k 16384 --tile-m 32 --tile-n 32 --tile-k 16",
                "init=(k_outer == 0)", "init=(k_outer <= 16)");
}

TEST(Verifier, CatchesAMisplacedTile) {
  expect_caught("--m 64 --n 64 --k 64" + kTiles, "out[row, col]", "out[col, row]");
}
TEST(Verifier, CatchesAMissingBias) {
  expect_caught("--m 64 --n 64 --k 64 --bias 64" + kTiles, "bias=bt[", "#");
}

TEST(Verifier, CatchesAShiftedMxScale) {
  expect_caught("--chip 950pr --mx --m 64 --n 64 --k 256" + kTiles, "at [0, (k_outer - a_side_k) / 32]",
                "at [0, (k_outer + 64) % 256 / 32]");
}

TEST(Verifier, CatchesAShiftedGroupScale) {
  for (const char* chip : {"910b2", "950pr"}) {
    expect_caught("--m 64 --n 64 --k 256 --b-dtype s4 --weight-scales 4x64" + kTiles + "--chip " + chip,
                  "weight_scales[row_group, col]", "weight_scales[(row_group + 1) % 4, col]");
  }
}

TEST(Verifier, CatchesAWrongTokenScale) {
  for (const char* chip : {"910b2", "950pr"}) {
    expect_caught("--m 64 --n 64 --k 64 --dtype s8 --token-scales 64" + kTiles + "--chip " + chip,
                  "f32[64, 1] at [strip_row, 0]", "f32[64, 1] at [strip_row % 32, 0]");
  }
}

TEST(Verifier, CatchesAWrongQuantScale) {
  // One unit in the last place that the word keeps.
  expect_caught("--m 64 --n 64 --k 64 --dtype s8 --out-dtype f16 --quant-scale 0.125" + kTiles,
                "quant=1040187392", "quant=1040195584");
}

TEST(Verifier, CatchesAWriteOutsideTheValidRegion) {
  expect_caught("--a 32x32 --b 32x32 --valid 16x32x32" + kTiles, "  # Leave no",
                "  fill l1[0]:f16[16, 16]\n  fixpipe out[16, 0] <- l0c[0]:f32[16, 32]\n  # Leave no");
}

}  // namespace
}  // namespace cubesim
