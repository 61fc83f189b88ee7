#include "runtime/rules/rules.h"

#include "tests/support.h"

namespace cubesim {
namespace {

struct Boundary {
  std::string rule, shared, allowed, refused;
};

const std::string kCube = "--m 64 --n 64 --k 64 ";
const std::string kLarge = "--m 512 --n 512 --k 512 ";
const std::string kPypto = "--rules pypto ";
const std::string kMx = "--chip 950pr --mx ";

const std::vector<Boundary> kBoundaries = {
    {"rank", "--b 1", "--a 1", "--a scalar"},
    {"batch-inner", "--batch-inner --b 2x16x16", "--a 4x2x16", "--a 2x16"},
    {"k-agrees", "--a 8x16", "--b 16x8", "--b 17x8"},
    {"batch-broadcasts", "--a 2x8x16", "--b 1x16x8", "--b 3x16x8"},
    {"groups", "--a 8x16 --b 2x16x8", "--groups 3,5", "--groups 3,4"},
    {"valid-shape", kCube, "--valid 64x64x64", "--valid 64x65x64"},
    {"nz-matrix", "--a-format nz --b 16x16", "--a 1x16", "--a 16"},
    {"bias-shape", kCube, "--bias 1x64", "--bias 2x64"},
    {"quant-scales-shape", kCube + "--out-dtype s8", "--quant-scales 64", "--quant-scales 63"},
    {"token-scales-shape", kCube, "--token-scales 64x1", "--token-scales 1x64"},
    {"token-scales-result", kCube + "--dtype s8 --token-scales 64", "--out-dtype f32", "--out-dtype s32"},
    {"weight-types", kCube + "--weight-scales 64", "--b-dtype s8", "--b-dtype f16"},
    {"weight-scales-shape", kCube + "--b-dtype s4", "--weight-scales 2x64", "--weight-scales 3x64"},
    {"c-shape", kCube, "--c 64x1", "--c 64x2"},
    {"quant-scale", kCube + "--out-dtype s8", "--quant-scale 1e-37", "--quant-scale 1e-39"},
    {"quant-offset", kCube + "--out-dtype s8 --quant-scale 1", "--quant-offset 255", "--quant-offset 256"},
    {"mx-scale-type", kCube + "--chip 950pr --a-scale 64x2", "--b-scale 2x64", ""},
    {"mx-scale-shape", kCube + kMx, "--a-scale 64x1x2", "--a-scale 64x2x3"},
    {"log2-scale", kCube, "--log2-scale 31", "--log2-scale 32"},
    {"input-type", kCube + "--dtype e4m3", "--chip 950pr", "--chip 910b2"},
    {"complex", kCube + "--chip generic --alpha 1+2j", "--dtype c64", "--dtype f32"},
    {"input-pairing", kCube + "--chip 950pr --a-dtype e4m3", "--b-dtype e5m2", "--b-dtype hif8"},
    {"sum-type", kCube + "--acc-dtype f16", "--chip generic", "--chip 950pr"},
    {"mx-inputs", kCube + "--chip 950pr --dtype e2m1", "--mx", ""},
    {"sparsity", kCube + "--dtype s8", "--sparse b", "--sparse a"},
    {"hf32", kCube + "--hf32 rint", "--dtype f32", "--dtype f16"},
    {"bias-type", kCube + "--dtype bf16 --bias 64 --bias-dtype bf16", "--chip 950pr", "--chip 910b2"},
    {"needs-scale", kCube + "--dtype s8 --out-dtype f16", "--quant-scale 1", ""},
    {"output-type", kCube + "--dtype s8 --out-dtype bf16 --quant-scale 1", "--chip 950pr", "--chip 910b2"},
    {"tiles-nest", kCube, "--tile-m 16,48", "--tile-m 32,48"},
    {"k-tiles-nest", "--m 16 --n 16 --tile-k 16,32,48", "--k 48", "--k 49"},
    {"k-alignment", kCube + "--dtype s8", "--tile-k 32", "--tile-k 16"},
    {"n-alignment", kCube, "--tile-n 16", "--tile-n 8"},
    {"m-alignment", kCube + "--tile-m 24", "", "--trans-a"},
    {"core-tile", kCube + "--out-format nz", "--core-tile 8x16", "--core-tile 8x8"},
    {"resident", kCube + "--resident a", "--split-k 1", "--split-k 2"},
    {"tiles-fit", kLarge + "--tile-m 64 --tile-n 256", "--tile-k 128", "--tile-k 144"},
    {"tile-limit", "--m 16 --n 16 --k 8192 --set l0a_kib=256 --set l0b_kib=256", "--tile-k 4080",
     "--tile-k 4096"},
    {"pypto-equal-ranks", kPypto + "--a 2x16x16", "--b 1x16x16", "--b 16x16"},
    {"pypto-rank", kPypto + kCube, "--batch 1x1", "--batch 1x1x1"},
    {"pypto-positive", kPypto + "--n 16 --k 16", "--m 1", "--m 0"},
    {"pypto-batch-inner", kPypto + "--batch-inner --a 4x2x16", "--b 2x16x16", "--b 1x16x16"},
    {"pypto-epilogue", kPypto + kCube, "--activation relu", "--activation gelu"},
    {"pypto-quantised", kPypto + kCube + "--a-dtype s8", "--b-dtype s8", "--b-dtype s4"},
    {"pypto-fp4-pairing", kPypto + kMx + kCube + "--a-dtype e2m1", "--b-dtype e2m1", "--b-dtype e1m2"},
    {"pypto-output-type", kPypto + kCube + "--quant-scale 1", "--out-dtype s8", "--out-dtype u8"},
    {"pypto-nd-axis", kPypto + "--m 1 --n 16", "--k 65535", "--k 65536"},
    {"pypto-nz-type", kPypto + kCube + "--chip 950pr --a-format nz", "--dtype e4m3", "--dtype e5m2"},
    {"pypto-nz-shape", kPypto + "--n 16 --k 16 --a-format nz", "--m 16", "--m 17"},
    {"pypto-scale", kPypto + kCube + "--dtype s8 --out-dtype f16", "--quant-scale 2e-6",
     "--quant-scale 1e-6"},
    {"pypto-scale-words", kPypto + kCube + "--out-dtype s8", "--quant-scales 1x64", "--quant-scales floats"},
    {"pypto-extras-rank", kPypto + kCube + "--batch 2x2", "--bias 1x64", "--bias 2x2x1x64"},
    {"pypto-bias-type", kPypto + kCube + "--bias 1x64 --bias-dtype f16", "--dtype f16", "--dtype bf16"},
    {"pypto-mx-bias", kPypto + kMx + kCube + "--batch 2", "--bias 2x1x64", "--bias 1x1x64"},
    {"pypto-mx-k", kPypto + kMx + "--m 16 --n 32", "--k 64", "--k 96"},
    {"pypto-mx-scales", kPypto + kMx + kCube, "--a-scale 64x1x2", "--a-scale 64x2"},
    {"pypto-nz-output", kPypto + "--m 16 --k 16 --out-format nz", "--n 16", "--n 24"},
    {"pypto-split-k-output", kPypto + kCube + "--split-k 2", "--out-dtype f32", "--out-dtype f16"},
    {"pypto-split-k-extras", kPypto + kCube + "--out-dtype f32 --bias 1x64", "--split-k 1", "--split-k 2"},
    {"ttnn-rank", "--rules ttnn --b 16x16", "--a 1x1x16x16", "--a 1x1x1x16x16"},
    {"ttnn-batch", "--rules ttnn --a 2x1x16x16", "--b 1x16x16", "--b 2x16x16"},
    {"popxl-types",
     "--rules popxl --chip generic --log2-scale 0 --acc-dtype f16 --out-dtype f16 --a-dtype e4m3fnuz " +
         kCube,
     "--b-dtype e5m2fnuz", "--b-dtype e5m2"},
    {"popxl-sums", "--rules popxl " + kCube, "--dtype f16", "--dtype s8"},
    {"popxl-fp8", "--rules popxl --chip generic --dtype e4m3fnuz --acc-dtype f16 --out-dtype f16 " + kCube,
     "--log2-scale -3", ""},
};

std::string refusal_of(const std::string& text) {
  Options options = flags(text + " --timing-only");
  options.arrays = {{"scalar", std::make_shared<Tensor>(DType::kF16, Shape())},
                    {"floats", std::make_shared<Tensor>(DType::kF32, Shape{1, 64})}};
  return complaint([&] { matmul_verb(options); });
}

TEST(Rules, EachHoldsOnOneSideOfItsBoundaryAndNotOnTheOther) {
  for (const Rule& rule : rules()) {
    const auto boundary = std::ranges::find(kBoundaries, rule.name, &Boundary::rule);
    ASSERT_NE(boundary, kBoundaries.end()) << rule.name << " has no test";
    EXPECT_EQ(refusal_of(boundary->shared + " " + boundary->allowed), "") << rule.name;
    const std::string refusal = refusal_of(boundary->shared + " " + boundary->refused);
    EXPECT_TRUE(refusal.starts_with(rule.category + ": ") && refusal.ends_with("[" + rule.name + "]"))
        << rule.name << ": " << refusal;
  }
}

TEST(Rules, AMissingTypeNamesTheChipsThatHaveIt) {
  EXPECT_THAT(refusal_of(kCube + "--dtype hif8"),
              HasSubstr("910b2 has no hif8 product; use --chip 950dt or 950pr or generic"));
}

TEST(Rules, MemoryProportionCapsL1) {
  const Report report = matmul(kLarge + "--timing-only --memory-proportion 0.1");
  EXPECT_LE(report.buffers().at("l1").peak() * 10, 512 * 1024);
}

}  // namespace
}  // namespace cubesim
