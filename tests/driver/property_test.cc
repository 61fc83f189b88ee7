// Any operation either verifies, with no finding at all, or is refused by a named rule.
// CUBESIM_DRAWS sets how many are drawn.
#include <random>

#include "base/text.h"
#include "tests/support.h"

namespace cubesim {
namespace {

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) {
    const auto& [chip, types] = kTypesByChip[below(kTypesByChip.size())];
    type_ = pick(chance(5) ? kTypesByChip.back().second : types);
    text = fmt::format("--strict --threads 1 --seed {} --chip {} --cores {} --dtype {}", seed, chip,
                       chip == "kirin9030" ? 1 : 1 + below(5), type_);
    operands();
    epilogue(chip == "generic");
    schedule();
  }

  std::string text;
  Shape a, b;

 private:
  inline static const std::vector<std::pair<std::string, std::vector<std::string>>> kTypesByChip = {
      {"910b2", {"f16", "bf16", "f32", "s8", "s4"}},
      {"910b4", {"f16", "s8"}},
      {"950pr", {"f16", "bf16", "f32", "s8", "e4m3", "e5m2", "hif8", "e2m1", "e1m2"}},
      {"950dt", {"e4m3", "e2m1"}},
      {"kirin9030", {"f16"}},
      {"generic", {"f64", "f16", "s32", "s8", "s4", "e4m3fnuz", "e2m3", "e3m2", "e2m1", "c64", "c128"}}};

  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool chance(int percent) { return below(100) < percent; }
  std::string pick(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
  int64_t extent(size_t most) {
    return chance(2) ? 0 : chance(10) ? 1 : chance(25) ? 16 * (1 + below(most / 16)) : 1 + below(most);
  }

  bool maybe(int percent, const std::string& flag) {
    const bool taken = chance(percent);
    if (taken) text += " " + flag;
    return taken;
  }

  void operands() {
    const int64_t m = extent(100);
    const int64_t k = extent(300);
    n_ = extent(150);
    for (int64_t axis = chance(40) ? 1 + below(3) : 0; axis > 0; --axis) {
      const int64_t size = 1 + below(3);
      a.push_back(chance(25) ? 1 : size);
      if (!b.empty() || chance(60)) b.push_back(chance(40) ? 1 : size);
    }
    const bool inner = a.size() == 1 && maybe(25, "--batch-inner");
    const bool trans_a = !inner && maybe(35, "--trans-a");
    const bool trans_b = maybe(40, "--trans-b");
    if (a.empty() && m > 3 && maybe(10, fmt::format("--groups {},0,{}", m / 3, m - m / 3))) b = {3};
    a.insert(inner ? a.begin() : a.end(), trans_a ? k : m);
    a.push_back(trans_a ? m : k);
    b.insert(b.end(), {trans_b ? n_ : k, trans_b ? k : n_});
    if (!inner && chance(4)) a = {k};
    if (chance(4)) b = {k}, n_ = 1;
    text += fmt::format(" --a {} --b {}", shape_text(a), shape_text(b));
    if (a.size() > 1 && b.size() > 1)
      maybe(10, fmt::format("--valid {}x{}x{}", below(m + 1), below(n_ + 1), below(k + 1)));
    for (const char* flag : {"--a-format nz", "--b-format nz", "--out-format nz"})
      maybe(type_[0] == 'c' ? 1 : 15, flag);
    if (type_[0] == 'e' && maybe(type_ == "e2m1" || type_ == "e1m2" ? 90 : 50, "--mx")) {
      maybe(40, "--trans-a-scale");
      maybe(40, "--trans-b-scale");
    }
    maybe(type_ == "s8" ? 15 : 2, "--sparse " + pick({"a", "b", "b"}));
    if (type_ == "f32") maybe(40, "--hf32 " + pick({"rint", "round"}));
  }

  void epilogue(bool any_types) {
    maybe(30, fmt::format("--bias {}", n_));
    maybe(10, "--alpha " + (type_[0] == 'c' ? "1-2j" : pick({"2", "-0.375"})));
    if (b.size() > 1) maybe(10, fmt::format("--c {} --beta 3", n_));
    if (type_[0] == 'c') return;
    if (!maybe(20, "--relu"))
      maybe(10, "--activation " +
                    pick({"gelu", "silu", "clamp:-1,2", "leakyrelu", "exp", "abs", "clippedrelu:1,3"}));
    maybe(10, "--saturate");
    if (type_[0] != 's') maybe(8, fmt::format("--log2-scale {}", below(40) - 20));
    if (any_types && (type_ == "f16" || type_ == "e4m3fnuz")) maybe(40, "--acc-dtype f16");
    const std::string out = pick({"s8", "s8", "u8", "f16"});
    if (maybe(25, "--out-dtype " + out +
                      (chance(50) ? " --quant-scale 0.003" : fmt::format(" --quant-scales {}", n_)))) {
      if (out != "f16") maybe(50, fmt::format("--quant-offset {}", below(60) - 30));
    } else if (any_types || type_[0] != 's') {
      maybe(30, "--out-dtype " + (any_types ? pick({"f32", "e4m3", "hif8", "e2m1", "s8", "f64"})
                                            : pick({"f32", "f16", "bf16"})));
    }
  }

  void schedule() {
    const int64_t unit = chance(80) ? 64 : 16;
    const int64_t m0 = chance(10) ? 1 + below(40) : unit * (1 + below(2));
    const int64_t n0 = unit * (1 + below(2));
    maybe(50, fmt::format("--tile-m {},{}", m0, m0 * (1 + below(3))));
    maybe(50, fmt::format("--tile-n {},{}", n0, n0 * (1 + below(3))));
    maybe(60, fmt::format("--tile-k {},{},{}", unit, unit << below(4), unit << below(4)));
    maybe(20, fmt::format("--core-tile {}x{}", 8 + below(100), 16 * (1 + below(10))));
    maybe(25, "--buffers 1");
    maybe(40, "--unit-flag off");
    maybe(30, fmt::format("--swizzle {}", 1 + below(4)));
    maybe(30, "--turn-back on");
    maybe(40, "--split-tail on");
    // A small L0C makes an L1 tile take several passes.
    maybe(20, "--set l0c_kib=32");
    if (!maybe(30, "--split-k " + pick({"2", "3", "tile"}))) maybe(30, "--resident " + pick({"a", "b"}));
  }

  std::mt19937_64 random_;
  std::string type_;
  int64_t n_ = 0;
};

TEST(Property, EveryDrawVerifiesOrIsRefusedByARule) {
  const char* setting = std::getenv("CUBESIM_DRAWS");
  const int64_t draws = setting != nullptr ? to_integer(setting).value() : 400;
  int64_t verified = 0;
  for (int64_t seed = 0; seed < draws; ++seed) {
    const Draw draw(seed);
    Report report;
    const std::string refusal = complaint([&] { report = matmul(draw.text); });
    if (!refusal.empty()) {
      EXPECT_TRUE(refusal.ends_with(']')) << draw.text << "\n" << refusal;
      continue;
    }
    EXPECT_EQ(report.status(), "ok") << draw.text << "\n" << failure_of(report);
    EXPECT_EQ(matmul(draw.text + " --timing-only").cycles(), report.cycles()) << draw.text;
    ++verified;
  }
  fmt::print("{} draws: {} verified, {} refused by a rule\n", draws, verified, draws - verified);
  EXPECT_GT(2 * verified, draws);
}

TEST(Property, WholeNumbersGiveTheExactProduct) {
  std::mt19937 random(2);
  for (int draw = 0; draw < 60; ++draw) {
    const auto m = static_cast<int64_t>(1 + random() % 40);
    const auto n = static_cast<int64_t>(1 + random() % 40);
    const auto k = static_cast<int64_t>(1 + random() % 200);
    const std::string type =
        std::array{"f16", "bf16", "f32", "s8", "s4", "e4m3", "e5m2", "hif8", "e2m1", "e3m2"}[draw % 10];
    Options options =
        flags(fmt::format("--chip generic --a a --b b --dtype {} --out-dtype f32 --split-k {} --tile-k 64",
                          type, 1 + draw % 3));
    Tensor& a = *(options.arrays["a"] = std::make_shared<Tensor>(DType::kF32, Shape{m, k}));
    Tensor& b = *(options.arrays["b"] = std::make_shared<Tensor>(DType::kF32, Shape{k, n}));
    for (Tensor* tensor : {&a, &b}) {
      for (int64_t i = 0; i < tensor->count(); ++i) tensor->set(i, static_cast<double>(random() % 9) - 4);
    }
    const TensorPtr out = matmul_verb(options).outputs.at("out");
    for (int64_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (int64_t j = 0; j < k; ++j) sum += a.value(i / n * k + j) * b.value(j * n + i % n);
      ASSERT_EQ(out->value(i), sum) << type << " " << draw;
    }
  }
}

}  // namespace
}  // namespace cubesim
