// Options as text: the form in which flags, CSV columns, suite keys and Python keywords are gathered and laid
// over one another. requests.h turns them into typed values, and nothing past that sees a name.
#pragma once

#include <any>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "driver/tensors/source.h"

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
  // What the command line, a CSV file and a suite need to know of a value's form.
  enum Kind : uint8_t {
    kSwitch,
    kInteger,
    kReal,
    kText,
    kInput,  // may name a file, which a workload or a suite gives relative to itself
    kList,   // may be given several times; each value is NAME=VALUE
    kWords,  // may be given several times
    kPaths,  // likewise, and each is as a kInput
  };
  std::string name;
  Kind kind;
  std::string value;  // what --help calls it
  uint16_t verbs;
  bool per_row;  // a row of a workload or a case of a suite may set it
  std::string help;
  std::any fill;  // a Fill (values.h) for the request that the option belongs to

  bool repeats() const { return kind == kList || kind == kWords || kind == kPaths; }
};

const std::vector<OptionInfo>& option_table();
// Takes '_' for '-', and any letter case.
const OptionInfo* find_option(std::string_view name);
std::vector<std::string> option_names(uint16_t verbs);
// Those that a row of a workload or a case of a suite may set.
std::vector<std::string> row_option_names();

class Options {
 public:
  // Replaces the value, or adds to a list.
  void set(std::string_view name, std::string value);
  void erase(const std::string& name) { values_.erase(name); }
  // `other`'s values replace these, and its lists follow these.
  void overlay(const Options& other);
  // Those that a row of a workload could have set.
  Options per_row() const;

  bool has(const std::string& name) const { return values_.contains(name); }
  const std::map<std::string, std::vector<std::string>>& values() const { return values_; }

  // Arrays from a caller's memory, each under the text that stands for it in a value.
  std::map<std::string, TensorPtr> arrays;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// Refuses an option that the verb does not have.
Options options_for(Verb verb, const std::multimap<std::string, std::string>& given);

}  // namespace cubesim
