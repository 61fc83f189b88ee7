// Walks a TensileLite file and expands its sizes.
#include "runtime/front/tensile/tensile.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "runtime/front/yaml.h"

namespace cubesim {
namespace {

using namespace tensile;  // NOLINT(google-build-using-namespace)

constexpr size_t kMostWords = 4096;
constexpr size_t kMostGroups = 1024;

const std::vector<std::string> kFinalParameters = {"ProblemSizes", "BiasTypeArgs", "ActivationArgs",
                                                   "FactorDimArgs"};
// `Activation` has no effect of its own, in TensileLite or here.
const std::vector<std::string> kProblemTypeKeys = split(
    "OperationType DataType DataTypeA DataTypeB DataTypeE DataTypeAmaxD DataTypeMXSA DataTypeMXSB "
    "DestDataType "
    "ComputeDataType MacDataTypeA MacDataTypeB HighPrecisionAccumulate F32XdlMathOp TransposeA TransposeB "
    "ComplexConjugateA ComplexConjugateB Batched StridedBatched GroupedGemm Sparse MXBlockA MXBlockB UseBeta "
    "UseBias BiasSrc BiasDataTypeList UseE Gradient Activation ActivationType UseScaleAB UseScaleCD "
    "UseScaleAlphaVec UseGateResidual OutputAmaxD StochasticRounding SetConstStrideA SetConstStrideB "
    "SetConstStrideC SetConstStrideD SetConstStrideE SetConstStrideBias MirrorDimsA MirrorDimsB "
    "MirrorDimsMetadata SwizzleTensorA SwizzleTensorB UseInitialStridesAB UseInitialStridesCD",
    " ");

void flatten(const YAML::Node& node, std::vector<std::string>& words, int depth = 0) {
  if (words.size() > kMostWords || depth > 3)
    fail("this setting is past the limit of {} values or 3 levels; shorten it", kMostWords);
  if (node.IsScalar()) words.push_back(node.Scalar());
  if (!node.IsSequence()) return;
  for (const YAML::Node& entry : node) flatten(entry, words, depth + 1);
}

// The last of two equal keys wins, as in TensileLite.
Settings settings_of(const YAML::Node& map) {
  Settings settings;
  if (!map || !map.IsMap()) return settings;
  for (const auto& entry : map) flatten(entry.second, settings.entries[lower(entry.first.Scalar())] = {});
  return settings;
}

Shape numbers_of(const YAML::Node& node) {
  std::vector<std::string> words;
  if (node) flatten(node, words);
  Shape numbers;
  for (const std::string& word : words) {
    const int64_t number = to_integer(word).value_or(INT64_MIN);
    if (number < -1 || number > kMaxElements)
      fail("'{}' is not a size within the limit of 2^40; give whole numbers", word);
    numbers.push_back(std::max<int64_t>(number, 0));  // -1 asks for the default
  }
  return numbers;
}

// An argument may be written as {Enum: relu}, and an activation also as [{Enum: relu}].
YAML::Node argument_in(const YAML::Node& entry, const std::string& key) {
  if (key == "activationargs" && entry.IsSequence() && entry.size() > 0 && entry[0].IsMap())
    return entry[0]["Enum"];
  return entry.IsMap() ? entry["Enum"] : entry;
}

class FileReader {
 public:
  FileReader(bool fnuz, int64_t max_rows, int& line) : fnuz_(fnuz), max_rows_(max_rows), line_(line) {}

  FrontFile read(const YAML::Node& root) {
    if (!root.IsMap() || !root["BenchmarkProblems"] || !root["BenchmarkProblems"].IsSequence()) {
      fail(
          "there is no BenchmarkProblems list, so this is not a TensileLite file; for a suite, use `cubesim "
          "check`");
    }
    const Settings globals = settings_of(root["GlobalParameters"]);
    for (const YAML::Node& problem : root["BenchmarkProblems"]) {
      line_ = line_of(problem);
      if (!problem.IsSequence() || problem.size() < 2)
        fail("each entry must list a ProblemType and then groups of sizes");
      if (problem[0].IsMap()) {
        for (const auto& entry : problem[0])
          note_unless_read(entry.first.Scalar(), kProblemTypeKeys, line_of(entry.first));
      }
      type_ = std::make_shared<ProblemType>(settings_of(problem[0]), globals, fnuz_, file_.notes);
      for (size_t i = 1; i < problem.size(); ++i) read_group(problem[i]);
    }
    file_.notes.emplace_back("any keys that tune GPU kernels, such as ForkParameters, are ignored");
    return std::move(file_);
  }

 private:
  struct Placed {
    Size size;
    int line;
  };

  void note(int line, const std::string& text) {
    file_.notes.push_back(fmt::format("line {}: {}", line, text));
  }

  void note_unless_read(const std::string& key, const std::vector<std::string>& read, int line) {
    if (std::ranges::count(read, lower(key), lower) == 0 && unread_keys_.insert(key).second)
      note(line, fmt::format("the key {} is not read{}", key, did_you_mean(key, read)));
  }

  void require_rows(double more) const {
    if (static_cast<double>(file_.rows.size()) + more > static_cast<double>(max_rows_)) {
      fail("these sizes make more rows than the limit of {}; use larger steps, or raise --max-rows",
           max_rows_);
    }
  }

  size_t index_count() const { return type_->batched ? 4 : 3; }

  Size size_of(const Shape& values) const {
    const size_t count = index_count();
    if (values.size() != count && values.size() != count + 4)
      fail("a size has {} numbers; give {}, optionally followed by ldd, ldc, lda, ldb", values.size(),
           type_->batched ? "[M, N, batch, K]" : "[M, N, K]");
    if (std::ranges::max(values) > kMaxExtent)
      fail("{} is past the limit of 2^31 - 1 for a size; lower it", std::ranges::max(values));
    Size size{values[0], values[1], type_->batched ? values[2] : 1, values[count - 1]};
    for (size_t i = count; i < values.size(); ++i) size.strides["DCAB"[i - count]] = {1, values[i]};
    return size;
  }

  Size exact(const YAML::Node& node) const {
    if (!node.IsMap()) return size_of(numbers_of(node));
    Size size = size_of(numbers_of(node["sizes"]));
    for (const char operand : {'A', 'B', 'C', 'D'})
      size.strides[operand] = numbers_of(node[std::string("strides") + operand]);
    return size;
  }

  // [v], [min, max], [min, step, max] or [min, step, growth, max].
  Shape range_values(const Shape& spec) const {
    if (spec.empty() || spec.size() > 4)
      fail("a range is [v], [min, max], [min, step, max] or [min, step, growth, max]");
    Shape values;
    int64_t step = spec[spec.size() > 2 ? 1 : 0];
    const int64_t growth = spec.size() == 4 ? spec[2] : 0;
    for (int64_t value = spec[0]; value <= spec.back(); value += step, step += growth) {
      values.push_back(value);
      if (spec.size() == 1 || (step == 0 && spec.size() < 4 && value == spec.back())) break;
      require_rows(static_cast<double>(values.size()));
    }
    if (values.empty())
      fail("the range from {} to {} is empty; put its least size first", spec[0], spec.back());
    return values;
  }

  void add_range(const YAML::Node& node, std::vector<Placed>& sizes) const {
    if (!node.IsSequence() || node.size() == 0 || node.size() > 8)
      fail("a Range lists one entry for each index");
    std::vector<Shape> choices;
    double count = 1;
    for (const YAML::Node& entry : node) {
      choices.push_back(entry.IsScalar() ? Shape{0} : range_values(numbers_of(entry)));
      count *= static_cast<double>(choices.back().size());
      require_rows(static_cast<double>(sizes.size()) + count);
    }
    for (size_t index = 0; index < static_cast<size_t>(count); ++index) {
      Shape values;
      size_t rest = index;
      for (const Shape& choice : choices) {
        values.push_back(choice[rest % choice.size()]);
        rest /= choice.size();
      }
      for (size_t i = 0; i < values.size(); ++i) {
        if (!node[i].IsScalar()) continue;
        const auto source = static_cast<size_t>(numbers_of(node[i])[0]);
        if (source >= values.size() || (source >= i && node[source].IsScalar()))
          fail("entry {} of this Range copies index {}, which has no sizes; write [{}] for a size", i, source,
               source);
        values[i] = values[source];
      }
      // As in TensileLite, the indices that a short Range leaves out copy index 0.
      values.resize(std::max(values.size(), index_count()), values[0]);
      sizes.push_back({size_of(values), line_});
    }
  }

  std::vector<Placed> read_sizes(const YAML::Node& list) {
    std::vector<Placed> sizes;
    Shape min_strides;
    for (const YAML::Node& item : list) {
      line_ = line_of(item);
      if (!item.IsMap()) fail("write each size as `- Exact: [...]` or `- Range: [...]`");
      for (const auto& entry : item) {
        const size_t kind = choose("kind of size", entry.first.Scalar(), {"Exact", "Range", "MinStride"});
        require_rows(static_cast<double>(sizes.size()) + 1);
        if (kind == 0) sizes.push_back({exact(entry.second), line_});
        if (kind == 1) add_range(entry.second, sizes);
        if (kind == 2 && (min_strides = numbers_of(entry.second)).size() != index_count())
          fail("MinStride needs one value for each index");
      }
    }
    for (Placed& placed : sizes) placed.size.min_strides = min_strides;
    return sizes;
  }

  // The arguments that each size is crossed with.
  std::vector<Case> variants(const std::map<std::string, YAML::Node>& given) const {
    const auto words = [&](const std::string& key, bool applies, const std::vector<std::string>& fallback) {
      std::vector<std::string> list;
      if (applies && given.contains(key)) {
        for (const YAML::Node& entry : given.at(key)) flatten(argument_in(entry, key), list);
      }
      return list.empty() ? fallback : list;
    };
    std::vector<Case> cases;
    for (const std::string& bias : words("biastypeargs", type_->use_bias != 0,
                                         {type_->keys.word("BiasDataTypeList", type_->compute)})) {
      for (const std::string& activation : words("activationargs", type_->has_activation, {"none"})) {
        for (const std::string& factor :
             words("factordimargs", type_->use_bias == 3 || type_->alpha_vector == 3, {"0"})) {
          require_rows(static_cast<double>(cases.size()));
          cases.push_back({{},
                           bias,
                           Activation(choose("activation", activation, kActivationNames)),
                           static_cast<int64_t>(choose("factor dimension", factor, {"0", "1"}))});
        }
      }
    }
    return cases;
  }

  std::string name_of(const Case& one) const {
    const Size& size = one.size;
    std::string name = type_->prefix() + "_" +
                       shape_text(type_->batched ? Shape{size.m, size.n, size.batch, size.k}
                                                 : Shape{size.m, size.n, size.k});
    if (type_->use_bias != 0) name += "_bias-" + lower(one.bias_type);
    if (type_->has_activation) name += "_" + kActivationNames[static_cast<size_t>(one.activation)];
    return type_->use_bias == 3 || type_->alpha_vector == 3 ? fmt::format("{}_dim{}", name, one.factor_dim)
                                                            : name;
  }

  void add_row(const std::string& name, int line, std::vector<Case> cases) {
    const auto translation = [type = type_, cases = std::move(cases)](const Chip& chip) {
      return translate(*type, cases, chip);
    };
    file_.rows.push_back({.name = name, .line = line, .translate = translation});
  }

  void read_group(const YAML::Node& group) {
    line_ = line_of(group);
    std::map<std::string, YAML::Node> given;
    if (group.IsMap() && group["BenchmarkFinalParameters"]) {
      for (const YAML::Node& item : group["BenchmarkFinalParameters"]) {
        if (!item.IsMap()) fail("BenchmarkFinalParameters must be a list of `- Key: value` entries");
        for (const auto& entry : item) {
          const std::string& key = entry.first.Scalar();
          note_unless_read(key, kFinalParameters, line_of(entry.first));
          if (given.contains(lower(key)))
            note(line_of(entry.first), key + " is given again, and only the last is read");
          given[lower(key)].reset(entry.second);
        }
      }
    }
    if (!given.contains("problemsizes") || !given["problemsizes"].IsSequence())
      fail("this group has no sizes; add ProblemSizes under BenchmarkFinalParameters");
    const std::vector<Case> arguments = variants(given);
    const std::vector<Placed> sizes = read_sizes(given["problemsizes"]);
    require_rows(static_cast<double>(sizes.size() * arguments.size()));
    std::vector<Case> together;
    for (const Placed& placed : sizes) {
      for (Case one : arguments) {
        one.size = placed.size;
        if (type_->keys.number("GroupedGemm") != 0) {
          together.push_back(one);
        } else {
          add_row(name_of(one), placed.line, {one});
        }
      }
    }
    if (together.size() > kMostGroups)
      fail("this grouped GEMM has {} groups, past the limit of {}; split it", together.size(), kMostGroups);
    if (!together.empty())
      add_row(fmt::format("{}_group-of-{}", name_of(together[0]), together.size()), sizes[0].line, together);
  }

  bool fnuz_;
  int64_t max_rows_;
  int& line_;
  std::shared_ptr<const ProblemType> type_;
  FrontFile file_;
  std::set<std::string> unread_keys_;
};

}  // namespace

FrontFile read_tensile(const std::string& text, const std::string& file, bool fp8_is_fnuz, int64_t max_rows) {
  FrontFile rows = read_yaml(text, file, [&](const YAML::Node& root, int& line) {
    return FileReader(fp8_is_fnuz, max_rows, line).read(root);
  });
  for (std::string& note : rows.notes) note = fmt::format("{}: {}", file, note);
  return rows;
}

}  // namespace cubesim
