// Every option, defined once. Flags, CSV columns, suite keys and Python keywords are all these names.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/error.h"
#include "isa/numbers/tensor.h"

namespace cubesim {

enum Verb : uint16_t {
  kMatmul = 1,
  kRun = 2,
  kSweep = 4,
  kCheck = 8,
  kTune = 16,
  kCalibrate = 32,
  kChips = 64,
  kDiff = 128
};

struct OptionInfo {
  enum Kind : uint8_t {
    kSwitch,
    kInteger,
    kReal,
    kText,
    kInput,  // may name a file, which a workload or a suite gives relative to itself
    kList,   // may be given several times; each value is NAME=VALUE
  };
  std::string name;
  Kind kind;
  std::string value;  // what --help calls it
  uint16_t verbs;
  bool per_row;  // a row of a workload or a case of a suite may set it
  std::string help;
};

const std::vector<OptionInfo>& option_table();
// Takes '_' for '-', and any letter case.
const OptionInfo* find_option(std::string_view name);
std::vector<std::string> option_names(uint16_t verbs);

using TensorPtr = std::shared_ptr<Tensor>;

// The values given, as text. Each getter complains in terms of the flag.
class Options {
 public:
  // Replaces the value, or adds to a list.
  void set(std::string_view name, std::string value);
  void erase(const std::string& name) { values_.erase(name); }
  // `other`'s values replace these, and its lists follow these.
  void overlay(const Options& other);
  const std::map<std::string, std::vector<std::string>>& values() const { return values_; }

  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  bool on(const std::string& name) const;
  std::optional<int64_t> integer(const std::string& name, int64_t least, int64_t most) const;
  std::optional<double> real(const std::string& name) const;
  std::optional<DType> type(const std::string& name) const;
  // The position among `choices`; the first if it is not given.
  size_t choice(const std::string& name, const std::vector<std::string>& choices) const;
  // From `least` to `most` integers of at least `smallest`, separated by commas or by x.
  std::optional<Shape> integers(const std::string& name, size_t least, size_t most, int64_t smallest) const;
  std::vector<std::pair<std::string, std::string>> pairs(const std::string& name) const;

  // Arrays from a caller's memory, each under the text that stands for it in a value.
  std::map<std::string, TensorPtr> arrays;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// "4x128x256"; nothing if the text is not of that form.
std::optional<Shape> to_shape(std::string_view text);

}  // namespace cubesim
