// The verifier must fail on a kernel that is subtly wrong.
#include "driver/runs/runs.h"
#include "isa/text/tile_text.h"
#include "runtime/reference/wide_product.h"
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

// The tensors a, b and out of one product, for a test to fill.
struct BareProduct {
  explicit BareProduct(const std::string& text) {
    const Options options = flags(text);
    const Setup setup(simulation_request(options));
    const Operation operation = matmul_operation(matmul_request(options), setup);
    problem = operation.problem;
    data = prepare_operands(operation, setup).tensors;
    for (const TensorPtr& tensor : data) tensors.push_back(tensor.get());
  }
  const Gemm& gemm() const { return problem.gemms[0]; }
  Tensor& tensor(const View& view) const { return *data[view.tensor]; }
  reference::Operands operands() const { return {gemm(), tensors, summations[0], 0}; }
  Verdict verdict() const { return verify(problem, tensors, summations, {.least_flops_to_screen = 0}); }

  Problem problem;
  std::vector<TensorPtr> data;
  std::vector<const Tensor*> tensors;
  std::array<Summation, 1> summations;
};

void expect_estimate_within_f64(const BareProduct& product) {
  const Gemm& gemm = product.gemm();
  ASSERT_TRUE(reference::WideProduct::can_estimate(product.operands()));
  reference::WideProduct wide;
  wide.compute(product.operands(), 0, gemm.m, 0, gemm.n);
  for_each_vector_target([&] {
    reference::WideProduct rough;
    rough.estimate(product.operands(), 0, gemm.m, 0, gemm.n);
    for (int64_t i = 0; i < gemm.m * gemm.n; ++i) {
      const reference::Bounded outer = wide.at(i / gemm.n, i % gemm.n);
      const reference::Bounded inner = rough.at(i / gemm.n, i % gemm.n);
      ASSERT_LE(std::abs(inner.value - outer.value) + inner.error, outer.error) << i;
      ASSERT_GT(inner.error, outer.error / 8) << i;
    }
  });
}

TEST(Verifier, AnEstimateAllowsNothingThatF64WouldNot) {
  for (const char* more : {"--dtype f16", "--dtype f32 --trans-a --trans-b --bias 270", "--log2-scale -9",
                           "--chip 950pr --mx --dtype e4m3", "--chip 950pr --mx --dtype e2m1 --trans-b"})
    expect_estimate_within_f64(BareProduct(std::string("--m 13 --n 270 --k 500 ") + more));
}

TEST(Verifier, AnEstimateAllowsForSumsThatRoundOneWayEveryTime) {
  // Each term after the first of an f32 sum is just over half of its last place, and the norms are little
  // more than 1.
  const BareProduct product("--m 1 --n 1 --k 4096 --dtype f32");
  for (int64_t k = 0; k < 4096; ++k) {
    for (const View& view : {product.gemm().a.view, product.gemm().b.view})
      product.tensor(view).set(k, k == 0 ? 1 : 0x1.01p-12);
  }
  expect_estimate_within_f64(product);
}

TEST(Verifier, ScreeningFindsEachElementJustOutsideTheToleranceAndNoOther) {
  const BareProduct product("--m 40 --n 70 --k 512 --out-dtype f32");
  reference::WideProduct wide;
  wide.compute(product.operands(), 0, 40, 0, 70);
  Tensor& out = product.tensor(product.gemm().out);
  for (int64_t i = 0; i < out.count(); ++i)
    out.set(i, reference::defined_sum(product.operands(), i / 70, i % 70));
  const auto move_by = [&](int64_t i, double tolerances) {
    out.set(i, wide.at(i / 70, i % 70).value + tolerances * wide.at(i / 70, i % 70).error);
  };
  const auto largest_error = [&] {
    double largest = 0;
    for (int64_t i = 0; i < out.count(); ++i)
      largest = std::max(largest, std::abs(out.value(i) - wide.at(i / 70, i % 70).value));
    return largest;
  };
  EXPECT_EQ(product.verdict().mismatches, 0);
  EXPECT_NEAR(product.verdict().max_abs_error, largest_error(), 1e-12);
  // At first a few are in doubt, and in the end so many that the whole block is worked out in f64.
  for (int64_t wrong = 1; wrong <= 8; ++wrong) {
    move_by(300 * wrong, wrong % 2 == 0 ? 1.01 : -1.01);
    move_by(300 * wrong + 1, 0.99);
    const Verdict verdict = product.verdict();
    EXPECT_EQ(verdict.mismatches, wrong);
    EXPECT_THAT(verdict.first_mismatch, HasSubstr("row 4, column 20"));
    EXPECT_NEAR(verdict.max_abs_error, largest_error(), 1e-12);
  }
}

}  // namespace
}  // namespace cubesim
