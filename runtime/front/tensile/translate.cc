// One TensileLite problem as a Gemm. It is built as Tensile states it, column-major, and then turned.
#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "runtime/front/tensile/tensile.h"
#include "runtime/front/unit_scale.h"
#include "runtime/problem/building.h"

namespace cubesim::tensile {
namespace {

// Tensile's indices.
enum Index : uint8_t { kM, kN, kBatch, kSum };

class Translator {
 public:
  Translator(const ProblemType& type, const Case& one, Problem& problem, std::string suffix)
      : type_(type), keys_(type.keys), case_(one), problem_(problem), suffix_(std::move(suffix)) {}

  Gemm translate() {
    refuse_unknown_layouts();
    const Size& size = case_.size;
    if (type_.batched) gemm_.batch = {size.batch};
    gemm_.m = size.m;
    gemm_.n = size.n;
    gemm_.k = size.k * (type_.data == "4xi8" ? 4 : 1);
    // Tensile skips the product when alpha is 0, so not even a NaN in it shows.
    if (constant("Alpha") == 0) gemm_.k = 0;
    gemm_.a = input('A', true);
    gemm_.b = input('B', false);
    gemm_.out = matrix("out", 'D', type_.type_named(type_.dest), TensorSpec::kOutput);
    choose_sums();
    add_block_scales();
    add_scales_and_terms();
    add_ending();
    if (const int64_t sparse = keys_.number("Sparse"); sparse != 0) make_sparse(problem_, gemm_, sparse == 1);
    swap_operands(gemm_);
    return std::move(gemm_);
  }

 private:
  bool on(const std::string& key) const { return keys_.number(key) != 0; }

  void refuse_unknown_layouts() const {
    for (const char* key : {"MirrorDimsA", "MirrorDimsB", "MirrorDimsMetadata", "SwizzleTensorA",
                            "SwizzleTensorB", "UseInitialStridesAB", "UseInitialStridesCD"}) {
      const bool is_list = std::string_view(key).starts_with("Mirror");
      if (is_list ? !keys_.list(key).empty() : on(key))
        throw Refusal(fmt::format(
            "UNSUPPORTED: {} is a GPU storage scheme that cubesim does not model; remove it", key));
    }
  }

  // 0, 1 and 2 stand for themselves; any other kind is seeded.
  std::vector<double> initial(const std::string& what, int64_t fallback) const {
    std::string given = type_.globals.word("DataInitType" + what);
    // A and B default to DataInitTypeAB, which -1 also asks for.
    if ((what == "A" || what == "B") && (given.empty() || given == "-1"))
      given = type_.globals.word("DataInitTypeAB");
    const int64_t kind = given.empty() ? fallback : to_integer(given).value_or(3);
    return kind >= 0 && kind <= 2 ? std::vector{static_cast<double>(kind)} : std::vector<double>();
  }

  double constant(const std::string& what) const {
    const std::vector<double> value = initial(what, 2);
    return value.empty() ? static_cast<double>(random_bits(0, what.size()) % 3 + 1) : value[0];
  }

  int add(const std::string& name, DType type, const Shape& shape, TensorSpec::Use use,
          std::vector<double> values = {}) {
    element_count(shape);
    return problem_.add(
        {.name = name + suffix_, .type = type, .shape = shape, .use = use, .values = std::move(values)});
  }

  int64_t extent(Index index) const { return std::array{gemm_.m, gemm_.n, case_.size.batch, gemm_.k}[index]; }
  // Unbatched, the sum takes the batch's number.
  size_t number_of(Index index) const { return index == kSum && !type_.batched ? kBatch : index; }

  std::optional<int64_t> fixed_stride(const std::string& operand, Index index) const {
    const std::vector<std::string> pairs = keys_.list("SetConstStride" + operand);
    for (size_t i = 0; i + 1 < pairs.size() && (index != kBatch || type_.batched); i += 2) {
      const int64_t stride = to_integer(pairs[i + 1]).value_or(-1);
      if (stride < 0 || stride > kMaxExtent)
        fail("SetConstStride{} has the stride '{}'; give [index, stride] pairs of whole numbers", operand,
             pairs[i + 1]);
      if (pairs[i] == std::to_string(number_of(index))) return stride;
    }
    return std::nullopt;
  }

  // Column-major over `fast` and `slow`; the view's rows run along `fast`.
  View matrix(const std::string& name, char operand, DType type, TensorSpec::Use use, Index fast = kM,
              Index slow = kN, const std::string& init = "") {
    const Size& size = case_.size;
    Shape given = size.strides.contains(operand) ? size.strides.at(operand) : Shape();
    given.resize(3);
    const std::string letter(1, operand);
    const int64_t step = fixed_stride(letter, fast).value_or(1);
    const int64_t leading = fixed_stride(letter, slow).value_or(std::max(given[1], extent(fast)));
    const int64_t between =
        fixed_stride(letter, kBatch).value_or(std::max(given[2], element_count({leading, extent(slow)})));
    Shape shape = {extent(slow), leading};
    if (type_.batched) shape.insert(shape.begin(), size.batch);
    if (static_cast<double>(between) * static_cast<double>(size.batch) > kMaxElements)
      fail("'{}' is past the limit of 2^40 elements; lower its strides", name);
    const bool empty = element_count({size.batch, extent(slow), extent(fast)}) == 0;
    int64_t least =
        empty ? 0 : (size.batch - 1) * between + (extent(slow) - 1) * leading + (extent(fast) - 1) * step + 1;
    if (!size.min_strides.empty()) {
      const auto enlarged = [&](Index index) {
        return index == kBatch && !type_.batched
                   ? 1
                   : std::max(extent(index), size.min_strides[number_of(index)]);
      };
      least = std::max(least, element_count({enlarged(fast), enlarged(slow), enlarged(kBatch)}));
    }
    if (least > element_count(shape)) shape = {least};
    View view{.tensor = add(name, type, shape, use,
                            use == TensorSpec::kInput ? initial(init.empty() ? letter : init, 3)
                                                      : std::vector<double>()),
              .batch = Shape(gemm_.batch.size(), between),
              .rows = {{extent(fast), step}},
              .cols = {{extent(slow), leading}},
              .column_major = true};
    if (!type_.batched || keys_.number("StridedBatched", 1) != 0 || size.batch == 0) return view;
    // A general batch has an address for each matrix. They are given in reverse, so that no stride could
    // stand in.
    if (size.batch > kMaxGeneralBatch)
      fail("a general batch of {} is past the limit of {}; use StridedBatched", size.batch, kMaxGeneralBatch);
    std::vector<double> offsets;
    for (int64_t i = size.batch - 1; i >= 0; --i) offsets.push_back(static_cast<double>(i * between));
    view.table = add(name + "_table", DType::kS64, {size.batch}, TensorSpec::kInput, offsets);
    view.batch = {0};
    return view;
  }

  View vector(const std::string& name, DType type, bool along_n, const std::string& init, int64_t fallback,
              bool per_batch = false) {
    const int64_t length = along_n ? gemm_.n : gemm_.m;
    const int tensor = add(name, type, per_batch ? Shape{case_.size.batch, length} : Shape{length},
                           TensorSpec::kInput, initial(init, fallback));
    return make_view(tensor, Shape(gemm_.batch.size(), per_batch ? length : 0), {{gemm_.m, along_n ? 0 : 1}},
                     {{gemm_.n, along_n ? 1 : 0}});
  }

  View scalar(const std::string& name, const std::string& init) {
    return scalar_view(add(name, real_compute(), {1}, TensorSpec::kInput, initial(init, 2)), gemm_);
  }

  DType real_compute() const {
    const DType type = real_part(type_.type_named(type_.compute));
    return type == DType::kF64 ? type : is_integer(type) ? DType::kS32 : DType::kF32;
  }

  bool scales_are(const std::string& kind) const {
    const std::string given = lower(keys_.word("UseScaleAB"));
    return given == kind || (kind == "scalar" && (given == "true" || given == "1"));
  }

  Input input(char operand, bool left) {
    const std::string letter(1, operand);
    const DType stated = type_.type_named(type_.data, !left);
    const DType stored = keys_.word("DataType" + letter).empty()
                             ? stated
                             : type_.type_named(keys_.word("DataType" + letter), !left);
    // An MX operand is multiplied as it is stored: its scales were made for that type.
    const DType fallback = on("MXBlock" + letter) && is_small_float(stored) ? stored : stated;
    const Index own = left ? kM : kN;
    const bool sum_is_fast = left ? type_.transpose_a : !type_.transpose_b;
    const View view = matrix(lower(letter), operand, stored, TensorSpec::kInput, sum_is_fast ? kSum : own,
                             sum_is_fast ? own : kSum);
    Input input{.view = sum_is_fast == left ? view.transposed() : view,
                .type = keys_.word("MacDataType" + letter).empty()
                            ? fallback
                            : type_.type_named(keys_.word("MacDataType" + letter), !left),
                .conjugate = on("ComplexConjugate" + letter)};
    if (scales_are("scalar") && bits_of(stored) > bits_of(input.type))
      input.prescale = scalar(lower(letter) + "_factor", "Scale" + letter);
    return input;
  }

  void choose_sums() {
    const DType type = real_part(gemm_.a.type);
    const bool half_sums = type == DType::kF16 && type_.compute == "H" && !on("HighPrecisionAccumulate");
    gemm_.sum = is_integer(type) ? DType::kS32 : type == DType::kF64 || half_sums ? type : DType::kF32;
    gemm_.compute = gemm_.sum == DType::kF64 ? gemm_.sum
                    : is_integer(gemm_.sum)  ? real_compute()
                                             : DType::kF32;
    if (type == DType::kF32 && (type_.data == "X" || lower(keys_.word("F32XdlMathOp")).starts_with('x') ||
                                keys_.word("F32XdlMathOp") == "10"))
      gemm_.hf32 = Hf32::kTruncate;
  }

  void add_block_scales() {
    if (!on("MXBlockA") && !on("MXBlockB")) return;
    for (const std::string letter : {"A", "B"}) {
      const int64_t block = keys_.number("MXBlock" + letter);
      if ((block != 0 && block != kMxBlock) ||
          type_.type_named(keys_.word("DataTypeMXS" + letter, "E8")) != DType::kE8m0) {
        throw Refusal(
            fmt::format("UNSUPPORTED: MXBlock{0} is {1} with DataTypeMXS{0} {2}; the cube takes E8 scales "
                        "for blocks of 32",
                        letter, block, keys_.word("DataTypeMXS" + letter, "E8")));
      }
      const int64_t width = letter == "A" ? gemm_.m : gemm_.n;
      const int64_t groups = ceil_div(gemm_.k, kMxBlock);
      const int tensor = add(lower(letter) + "_scale", DType::kE8m0, {case_.size.batch, width, groups},
                             TensorSpec::kInput, block == 0 ? std::vector{1.0} : initial("MXS" + letter, 3));
      const View view{.tensor = tensor,
                      .batch = Shape(gemm_.batch.size(), width * groups),
                      .rows = {{width, groups}},
                      .cols = {{groups, 1}}};
      (letter == "A" ? gemm_.a : gemm_.b).scales = letter == "A" ? view : view.transposed();
    }
  }

  bool along_n(int64_t setting) const { return setting == 2 || (setting == 3 && case_.factor_dim == 1); }
  DType bias_type() const { return type_.type_named(case_.bias_type); }

  void add_scales_and_terms() {
    std::vector<Step>& steps = gemm_.steps;
    if (constant("Alpha") != 1) steps.push_back({.kind = Step::kScale, .constant = constant("Alpha")});
    for (const std::string letter : {"A", "B"}) {
      const std::string name = lower(letter) + "_factor";
      if (scales_are("vector"))
        steps.push_back({Step::kMultiply, vector(name, real_compute(), letter == "B", "Scale" + letter, 2)});
      if (scales_are("scalar") && !(letter == "A" ? gemm_.a : gemm_.b).prescale)
        steps.push_back({Step::kMultiply, scalar(name, "Scale" + letter)});
    }
    if (type_.alpha_vector != 0)
      steps.push_back({Step::kMultiply, vector("alpha_vector", real_compute(), along_n(type_.alpha_vector),
                                               "ScaleAlphaVec", 3)});
    if (keys_.number("UseBeta", 1) != 0 && constant("Beta") != 0) {
      steps.push_back({Step::kAdd, matrix("c", 'C', type_.type_named(type_.dest), TensorSpec::kInput),
                       on("UseScaleCD") ? scalar("c_factor", "ScaleC") : View(), constant("Beta")});
    }
    if (type_.use_bias != 0 && !type_.gradient) {
      steps.push_back({Step::kAdd, vector("bias", bias_type(), along_n(type_.use_bias), "Bias", 3,
                                          type_.batched && fixed_stride("Bias", kBatch) != 0)});
    }
  }

  Step activation(Step::Kind kind, View view) const {
    const std::vector<std::string> given = type_.globals.list("DataInitValueActivationArgs");
    const auto argument = [&](size_t i) { return i < given.size() ? to_real(given[i]).value_or(2) : 2; };
    return {.kind = kind,
            .view = std::move(view),
            .function = case_.activation,
            .p = argument(0),
            .q = argument(1)};
  }

  void add_ending() {
    std::vector<Step>& steps = gemm_.steps;
    const View e = !type_.use_e ? View()
                                : matrix("e", 'E', type_.type_named(keys_.word("DataTypeE", type_.dest)),
                                         type_.gradient ? TensorSpec::kInput : TensorSpec::kOutput);
    if (e && !type_.gradient) steps.push_back({Step::kSave, e});
    if (case_.activation != Activation::kNone)
      steps.push_back(type_.gradient ? activation(Step::kGradient, e) : activation(Step::kActivate, {}));
    if (is_integer(gemm_.compute) && case_.activation > Activation::kAbs) gemm_.compute = DType::kF32;
    if (on("OutputAmaxD"))
      steps.push_back(
          {Step::kAmax, scalar_view(add("amax", type_.type_named(keys_.word("DataTypeAmaxD", "S")), {1},
                                        TensorSpec::kOutput),
                                    gemm_)});
    if (on("UseScaleCD")) steps.push_back({Step::kMultiply, scalar("d_factor", "ScaleD")});
    if (type_.gradient && type_.use_bias != 0) add_bias_gradient();
    if (on("UseGateResidual"))
      steps.push_back({Step::kGate, matrix("gate", 'G', type_.type_named(type_.dest), TensorSpec::kInput, kM,
                                           kN, "Gate")});
    if (on("StochasticRounding")) gemm_.conversion.stochastic_seed = 0;
  }

  void add_bias_gradient() {
    View from = type_.bias_source == "a" ? gemm_.a.view : gemm_.b.view.transposed();
    if (type_.bias_source == "d") {
      from = matrix("unrounded", 'U', gemm_.compute, TensorSpec::kOutput);
      gemm_.steps.push_back({Step::kSave, from});
    }
    const int64_t length = extent_of(from.rows);
    const int tensor = add("bias", bias_type(), {case_.size.batch, length}, TensorSpec::kOutput);
    gemm_.row_sums.push_back({from,
                              {.tensor = tensor,
                               .batch = Shape(gemm_.batch.size(), length),
                               .rows = {{length, 1}},
                               .cols = {{1, 1}}}});
  }

  static constexpr int64_t kMaxGeneralBatch = 1 << 20;

  const ProblemType& type_;
  const Settings& keys_;
  const Case& case_;
  Problem& problem_;
  std::string suffix_;
  Gemm gemm_;
};

}  // namespace

Problem translate(const ProblemType& type, const std::vector<Case>& cases, const Chip& chip) {
  Problem problem;
  for (size_t i = 0; i < cases.size(); ++i) {
    Gemm gemm = Translator(type, cases[i], problem, cases.size() > 1 ? std::to_string(i) : "").translate();
    add_unit_scale_if_needed(gemm, problem.type_of(gemm.out), chip);
    problem.gemms.push_back(std::move(gemm));
  }
  return problem;
}

}  // namespace cubesim::tensile
