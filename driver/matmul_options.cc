// From matmul's options to an Operation and a Target.
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "driver/operation.h"

namespace cubesim {
namespace {

constexpr size_t kMaxGroups = 1024;

// "2", "-1.5j" or "1+2j".
std::complex<double> complex_option(const Options& options, const std::string& name, double fallback) {
  std::string text = options.text(name).value_or("");
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
  if (!text.ends_with('j') && !text.ends_with('i')) return options.real(name).value_or(fallback);
  text.pop_back();
  for (size_t cut = 0; cut < text.size(); ++cut) {
    if (cut > 0 && text[cut] != '+' && text[cut] != '-') continue;
    const auto real = cut == 0 ? 0 : to_real(text.substr(0, cut));
    const auto imaginary = to_real(text.substr(cut));
    if (real && imaginary && std::isfinite(*real + *imaginary)) return {*real, *imaginary};
  }
  fail("--{} is '{}'; give a number such as 0.5 or 1+2j", name, *options.text(name));
}

Step activation_of(const Options& options) {
  Step step{.kind = Step::kActivate, .function = options.on("relu") ? Activation::kRelu : Activation::kNone};
  if (!options.has("activation")) return step;
  const std::vector<std::string> parts = split(*options.text("activation"), ":,");
  std::string name = parts[0];
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-'; });
  step.function = Activation(choose("activation", name, kActivationNames));
  if (options.on("relu") && step.function != Activation::kRelu)
    fail("--relu and --activation {} contradict each other; give one", parts[0]);
  // The usual meanings of these names, for when no arguments are given.
  const std::map<Activation, std::array<double, 2>> usual = {
      {Activation::kLeakyRelu, {0.01, 0}}, {Activation::kClippedRelu, {0, 6}}, {Activation::kClamp, {0, 1}}};
  std::array<double, 2> arguments =
      usual.contains(step.function) ? usual.at(step.function) : std::array{1.0, 1.0};
  for (size_t i = 1; i < parts.size(); ++i) {
    const auto value = to_real(parts[i]);
    if (!value || std::isnan(*value) || i > 2)
      fail("--activation is '{}'; write NAME, NAME:P or NAME:P,Q, with numbers for P and Q",
           *options.text("activation"));
    arguments[i - 1] = *value;
  }
  std::tie(step.p, step.q) = std::tuple_cat(arguments);
  return step;
}

class CallReader {
 public:
  CallReader(const Options& options, const Chip& chip) : options_(options), chip_(chip) {}

  Operation read() {
    call_.groups = options_.integers("groups", 1, kMaxGroups, 0).value_or(Shape());
    call_.batch_inner = options_.on("batch-inner");
    read_operands();
    read_types();
    read_epilogue();
    if (const auto valid = options_.integers("valid", 3, 3, 0))
      call_.valid = {(*valid)[0], (*valid)[1], (*valid)[2]};
    const size_t sparse = options_.choice("sparse", {"none", "a", "b"});
    call_.sparse_a = sparse == 1;
    call_.sparse_b = sparse == 2;
    call_.hf32 = Hf32(options_.choice("hf32", info(Attr::kHf32).words));
    call_.out_nz = is_nz("out-format");
    call_.saturate = options_.on("saturate");
    // The scales' own shapes follow from the operands', so those are checked first.
    if (options_.on("mx")) enforce(Stage::kCall, {.chip = chip_, .call = &call_});
    call_.a_scale = scales("a", true);
    call_.b_scale = scales("b", false);
    enforce(Stage::kCall,
            {.chip = chip_, .library = Library(options_.choice("rules", kLibraryNames)), .call = &call_});
    operation_.problem = make_problem(call_);
    operation_.call = call_;
    operation_.quant_offset = call_.quant_offset;
    return std::move(operation_);
  }

 private:
  bool is_nz(const std::string& flag) const { return options_.choice(flag, {"nd", "nz"}) == 1; }
  const Source& source(const std::string& tensor) const { return operation_.sources.at(tensor); }

  std::optional<ArraySpec> array(const std::string& flag, DType fallback) {
    if (!options_.has(flag)) return std::nullopt;
    std::string tensor = flag;
    std::ranges::replace(tensor, '-', '_');
    const Source& added =
        operation_.sources
            .emplace(tensor, located("--" + flag, [&] { return Source(*options_.text(flag), options_); }))
            .first->second;
    return ArraySpec{added.shape(), added.type().value_or(fallback)};
  }

  void generate_operands() {
    if (options_.has("a") || options_.has("b"))
      fail("give both --a and --b, or all of --m, --n and --k, and do not mix the two");
    const auto extent = [&](const std::string& flag) {
      if (flag == "m" && !options_.has(flag) && !call_.groups.empty())
        return std::reduce(call_.groups.begin(), call_.groups.end());
      if (!options_.has(flag)) fail("--{} is missing; give --m, --n and --k, or --a and --b", flag);
      return *options_.integer(flag, 0, kMaxExtent);
    };
    const int64_t m = extent("m");
    const int64_t n = extent("n");
    const int64_t k = extent("k");
    Shape a = options_.integers("batch", 1, kMaxRank - 2, 0).value_or(Shape());
    Shape b = call_.groups.empty() ? a : Shape{std::ssize(call_.groups)};
    if (call_.batch_inner) a = {m, element_count(a), k};
    if (!call_.batch_inner)
      a.insert(a.end(), {options_.on("trans-a") ? k : m, options_.on("trans-a") ? m : k});
    b.insert(b.end(), {options_.on("trans-b") ? n : k, options_.on("trans-b") ? k : n});
    for (const Shape& shape : {a, b}) element_count(shape);
    operation_.sources.emplace("a", a);
    operation_.sources.emplace("b", b);
  }

  void read_operands() {
    const bool sized = options_.has("m") || options_.has("n") || options_.has("k") || options_.has("batch");
    if (sized || !array("a", DType::kF16) || !array("b", DType::kF16)) generate_operands();
    call_.a = {.shape = source("a").shape(), .transposed = options_.on("trans-a"), .nz = is_nz("a-format")};
    call_.b = {.shape = source("b").shape(), .transposed = options_.on("trans-b"), .nz = is_nz("b-format")};
  }

  std::optional<DType> stated_type(const std::string& side) const {
    if (const auto type = options_.type(side + "-dtype")) return type;
    if (const auto type = options_.type("dtype")) return type;
    if (source(side).untyped())
      fail("{} does not name its type, as NumPy has none for it; give it with --{}-dtype or --dtype",
           source(side).name(), side);
    return options_.on("mx") && is_wide(side) ? DType::kE4m3 : source(side).type();
  }

  bool is_wide(const std::string& side) const {
    const auto type = source(side).type();
    return type && bits_of(*type) > 8 && !is_integer(*type) && !is_complex(*type);
  }

  void read_types() {
    const auto a = stated_type("a");
    const auto b = stated_type("b");
    const DType fallback = options_.on("mx") || options_.has("a-scale") ? DType::kE4m3 : DType::kF16;
    call_.a.type = a.value_or(b.value_or(fallback));
    call_.b.type = b.value_or(call_.a.type);
    call_.sum = real_part(options_.type("acc-dtype").value_or(widest_sum(chip_, call_.a.type, call_.b.type)));
    call_.out_type = options_.type("out-dtype").value_or(usual_result_type(call_.a.type));
  }

  void read_epilogue() {
    call_.bias = array("bias", is_complex(call_.a.type) ? call_.a.type : call_.sum);
    if (call_.bias) call_.bias->type = options_.type("bias-dtype").value_or(call_.bias->type);
    if (call_.bias && source("bias").untyped() && !options_.has("bias-dtype"))
      fail("{} does not name its type; give it with --bias-dtype", source("bias").name());
    call_.c = array("c", call_.out_type);
    if (call_.c && is_complex(call_.a.type)) call_.c->type = call_.out_type;
    call_.quant_scales = array("quant-scales", DType::kU64);
    call_.quant_scale = options_.real("quant-scale");
    call_.quant_offset = static_cast<int>(options_.integer("quant-offset", INT32_MIN, INT32_MAX).value_or(0));
    // PyPTO reads a scale this small as none at all.
    if (Library(options_.choice("rules", kLibraryNames)) == Library::kPypto &&
        std::abs(call_.quant_scale.value_or(1)) <= 1e-6)
      call_.quant_scale.reset();
    call_.log2_scale = options_.integer("log2-scale", INT32_MIN, INT32_MAX);
    call_.alpha = complex_option(options_, "alpha", 1);
    call_.beta = complex_option(options_, "beta", call_.c ? 1 : 0);
    call_.activation = activation_of(options_);
  }

  std::optional<ArraySpec> scales(const std::string& side, bool left) {
    const bool transposed = options_.on("trans-" + side + "-scale");
    std::optional<ArraySpec> given = array(side + "-scale", DType::kE8m0);
    if (given)
      return ArraySpec{given->shape,
                       bits_of(given->type) > 8 || given->type == DType::kU8 ? DType::kE8m0 : given->type,
                       transposed};
    if (!options_.on("mx")) return std::nullopt;
    const bool quantise = is_wide(side);
    (left ? operation_.quantise_a : operation_.quantise_b) = quantise;
    const bool shared = !quantise && Library(options_.choice("rules", kLibraryNames)) == Library::kPypto;
    Shape shape = shared ? Shape() : (left ? call_.a_extents() : call_.b_extents()).batch;
    std::ranges::copy(call_.paired_scale_shape(left, transposed), std::back_inserter(shape));
    return ArraySpec{shape, DType::kE8m0, transposed};
  }

  const Options& options_;
  const Chip& chip_;
  MatmulCall call_;
  Operation operation_;
};

ScheduleRequest request_of(const Options& options) {
  const auto tiles = [&](const std::string& flag, size_t most) {
    // PyPTO's category for a tile that is not positive.
    return located("TILE", [&] { return options.integers(flag, 1, most, 1); });
  };
  ScheduleRequest request{.buffers = options.integer("buffers", 1, 2),
                          .swizzle = options.integer("swizzle", 1, kMaxExtent)};
  if (const auto m = tiles("tile-m", 2)) request.m = {m->front(), m->back()};
  if (const auto n = tiles("tile-n", 2)) request.n = {n->front(), n->back()};
  if (const auto k = tiles("tile-k", 3))
    request.k = {k->front(), (*k)[std::min<size_t>(k->size() - 1, 1)], k->back()};
  if (const auto core = options.integers("core-tile", 2, 2, 1)) request.core = {core->front(), core->back()};
  request.split_k = lower(options.text("split-k").value_or("")) == "tile"
                        ? kSplitPerTile
                        : options.integer("split-k", 1, kMaxExtent);
  if (options.has("unit-flag")) request.unit_flag = options.on("unit-flag");
  if (options.has("resident")) request.resident = Resident(options.choice("resident", kResidentNames));
  return request;
}

}  // namespace

Operation matmul_operation(const Options& options, const Chip& chip) {
  return CallReader(options, chip).read();
}

Operation bind_operands(Problem problem, const Options& options) {
  Operation operation{std::move(problem)};
  for (const char* flag : {"m",
                           "n",
                           "k",
                           "batch",
                           "groups",
                           "valid",
                           "dtype",
                           "a-dtype",
                           "b-dtype",
                           "bias-dtype",
                           "out-dtype",
                           "acc-dtype",
                           "trans-a",
                           "trans-b",
                           "batch-inner",
                           "a-format",
                           "b-format",
                           "out-format",
                           "sparse",
                           "relu",
                           "activation",
                           "alpha",
                           "beta",
                           "quant-scale",
                           "quant-scales",
                           "quant-offset",
                           "trans-a-scale",
                           "trans-b-scale",
                           "mx",
                           "hf32",
                           "log2-scale",
                           "rules"}) {
    if (options.has(flag)) fail("this operation states its own shapes, types and epilogue; drop --{}", flag);
  }
  for (std::string name : {"a", "b", "c", "bias", "a-scale", "b-scale"}) {
    const std::string flag = name;
    if (!options.has(flag)) continue;
    std::ranges::replace(name, '-', '_');
    const Source source(*options.text(flag), options);
    const auto tensor = std::ranges::find(operation.problem.tensors, name, &TensorSpec::name);
    if (tensor == operation.problem.tensors.end())
      fail("this operation has no operand '{}'; drop --{}", name, flag);
    const Shape& wanted = tensor->logical_shape();
    if (source.shape() != wanted)
      fail("--{} is {}, and this operation takes {}; pass the operands of this very operation", flag,
           shape_text(source.shape()), shape_text(wanted));
    operation.sources.emplace(name, source);
  }
  return operation;
}

Target target_of(const Operation& operation, const Setup& setup, const Options& options) {
  const double share = options.real("memory-proportion").value_or(1);
  if (share <= 0 || share > 1)
    fail("INVALID: --memory-proportion is {}; give a share above 0 and at most 1", share);
  return {setup.chip,
          setup.cores,
          share,
          request_of(options),
          Library(options.choice("rules", kLibraryNames)),
          operation.call ? &*operation.call : nullptr};
}

}  // namespace cubesim
