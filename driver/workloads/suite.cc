#include "driver/workloads/suite.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "runtime/front/yaml.h"
#include "traces/json.h"

namespace cubesim {
namespace {

class SuiteReader {
 public:
  SuiteReader(const std::string& file, int& line) : file_(file), line_(line) {}

  Suite read(const YAML::Node& root) {
    YAML::Node cases;
    Options defaults;
    KeyLines default_keys;
    std::optional<int> tolerance_line;
    for_each_entry(root, "a suite", line_, [&](const std::string& key, const YAML::Node& value) {
      const std::vector<std::string> keys = {"version", "defaults", "baseline", "tolerance", "cases"};
      const std::string& known = keys[choose("key", key, keys)];
      if (known == "version") {
        if (number(value) != kSuiteVersion)
          fail("this cubesim reads version {} of suites, not {}; upgrade cubesim", kSuiteVersion,
               word_of(value));
      } else if (known == "defaults") {
        for_each_entry(value, "defaults", line_, [&](const std::string& name, const YAML::Node& setting) {
          set_option(defaults, default_keys, name, setting);
        });
      } else if (known == "baseline") {
        suite_.baseline = std::filesystem::path(file_).parent_path() / word_of(value);
      } else if (known == "tolerance") {
        suite_.tolerance = number(value);
        tolerance_line = line_;
      } else if (known == "cases") {
        cases.reset(value);
      }
    });
    if (!cases.IsSequence() || cases.size() == 0) fail("there are no cases; add a `cases:` list");
    if (cases.size() > kDefaultMaxRows)
      fail("there are more cases than the limit of {}; split the suite", kDefaultMaxRows);
    for (const YAML::Node& entry : cases) read_case(entry, defaults);
    for (const auto& key : default_keys) {
      const auto uses_it = [&](const Row& row) { return !why_ignored(row, *find_option(key.first)); };
      if (std::ranges::none_of(suite_.rows, uses_it))
        warn(key.second, fmt::format("the default '{}' is ignored, as it applies to no case", key.first));
    }
    if (tolerance_line && suite_.baseline.empty())
      warn(
          *tolerance_line,
          "`tolerance` is ignored, as it is the baseline's and there is none; for values, use rtol and atol");
    return std::move(suite_);
  }

 private:
  // Where each option of a case, or of the defaults, is set.
  using KeyLines = std::map<std::string, int>;

  void warn(int line, const std::string& message) {
    suite_.warnings.push_back(fmt::format("{}:{}: warning: {}", file_, line, message));
  }

  // A list stands for its values with commas between, as in `tile_k: [64, 256]`.
  static std::vector<std::string> words(const YAML::Node& node) {
    if (!node.IsSequence()) return {word_of(node)};
    std::vector<std::string> list;
    for (const YAML::Node& entry : node) list.push_back(word_of(entry));
    return list;
  }

  static double number(const YAML::Node& node) {
    std::string text = word_of(node);
    std::erase(text, '_');
    const bool percent = text.ends_with('%');
    const double value = to_real(trim(text.substr(0, text.size() - (percent ? 1 : 0)))).value_or(-1);
    if (!(value >= 0))
      fail("'{}' is not a number of 0 or more; write it without units or thousands marks", word_of(node));
    return percent ? value / 100 : value;
  }

  [[noreturn]] static void refuse_key(const std::string& key, const OptionInfo* option) {
    std::vector<std::string> keys = {"name", "findings", "budget"};
    if (std::ranges::count(keys, lower(key)) > 0) fail("'{}' cannot be a default; give it in each case", key);
    if (option != nullptr && (option->verbs & kCheck) != 0)
      fail("'{}' is for the whole command, not for a case; give --{} to `cubesim check`", key, option->name);
    if (option != nullptr && (option->verbs & (kRun | kMatmul)) != 0) {
      fail("a case cannot have '{}', as a suite only checks and writes no data; give --{} to `cubesim {}`",
           key, option->name, (option->verbs & kRun) != 0 ? "run" : "matmul");
    }
    std::ranges::copy(row_option_names(), std::back_inserter(keys));
    fail("a case has no key '{}'; use the names of matmul's and run's flags{}", key, did_you_mean(key, keys));
  }

  void set_option(Options& options, KeyLines& keys, const std::string& key, const YAML::Node& value) {
    const OptionInfo* option = find_option(lower(key) == "args" ? "arg" : key);
    if (option == nullptr || !option->per_row) refuse_key(key, option);
    const auto [earlier, is_new] = keys.emplace(option->name, line_);
    if (!is_new && !option->repeats())
      warn(earlier->second,
           fmt::format("'{}' is given again in another spelling, so this value is ignored", key));
    if (!option->repeats()) return set_from_file(options, *option, join(words(value), ","), file_);
    if (option->kind != OptionInfo::kList && !value.IsMap()) {
      for (const std::string& word : words(value)) set_from_file(options, *option, word, file_);
      return;
    }
    for_each_entry(value, key, line_, [&](const std::string& name, const YAML::Node& entry) {
      set_from_file(options, *option, name + "=" + word_of(entry), file_);
    });
  }

  Budget budget(const std::string& key, const YAML::Node& value) {
    if (value.IsScalar()) {
      const bool more_is_better = key.ends_with("ratio") || key.ends_with("rate") || key == "tflops";
      if (more_is_better) return {.key = key, .least = number(value)};
      return {.key = key, .most = number(value)};
    }
    Budget bounds{key};
    for_each_entry(value, "a budget", line_, [&](const std::string& end, const YAML::Node& limit) {
      const double bound = number(limit);
      if (choose("bound", end, {"min", "max"}) == 0) {
        bounds.least = bound;
      } else {
        bounds.most = bound;
      }
    });
    if (!bounds.least && !bounds.most)
      fail("the budget for '{}' bounds nothing; give it a min or a max", key);
    return bounds;
  }

  void read_case(const YAML::Node& entry, const Options& defaults) {
    line_ = line_of(entry);
    Row row{.place = fmt::format("{}:{}", file_, line_), .options = defaults};
    Demands demands;
    KeyLines keys;
    for_each_entry(entry, "a case", line_, [&](const std::string& key, const YAML::Node& value) {
      if (lower(key) == "name") {
        row.name = as_utf8(word_of(value));
        if (row.name != word_of(value))
          warn(line_, "this name is not UTF-8 text, so part of it is lost; save the file as UTF-8");
      } else if (lower(key) == "findings") {
        for (const std::string& kind : words(value)) demands.findings.push_back(lower(kind));
      } else if (lower(key) == "budget") {
        for_each_entry(value, "budget", line_, [&](const std::string& name, const YAML::Node& limit) {
          demands.budgets.push_back(budget(name, limit));
        });
      } else {
        set_option(row.options, keys, key, value);
      }
    });
    line_ = line_of(entry);
    if (row.name.empty()) row.name = fmt::format("case {}", suite_.rows.size() + 1);
    if (!suite_.demands.emplace(row.name, demands).second)
      fail("two cases are named '{}'; rename one", row.name);
    if (row.options.has("expect") && !row.options.has("program"))
      fail("`expect` goes with `program`; a matmul is checked against the reference");
    for (const auto& [key, line] : keys) {
      if (const auto reason = why_ignored(row, *find_option(key)))
        warn(line, fmt::format("'{}' is ignored: {}", key, *reason));
    }
    suite_.rows.push_back(std::move(row));
  }

  const std::string& file_;
  int& line_;
  Suite suite_;
};

}  // namespace

Suite read_suite(const std::string& text, const std::string& file) {
  return read_yaml(text, file,
                   [&](const YAML::Node& root, int& line) { return SuiteReader(file, line).read(root); });
}

}  // namespace cubesim
