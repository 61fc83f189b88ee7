// The forms that an option's value can take, from which the option table is built.
#pragma once

#include <functional>

#include "base/text.h"
#include "driver/options/requests.h"

namespace cubesim {

// One option, among all that the user gave.
struct Given {
  const OptionInfo& option;
  const Options& options;

  bool present() const { return options.has(option.name); }
  const std::string& flag() const { return option.name; }
  const std::vector<std::string>& texts() const { return options.values().at(option.name); }
  const std::string& text() const { return texts().back(); }
};

// Sets one field of a request, from the option or from its default.
template <class Request>
using Fill = std::function<void(Request&, const Given&)>;

template <class Value>
struct ValueForm {
  OptionInfo::Kind kind;
  std::function<Value(const Given&)> read;
};

// Nothing unless the text is 1, 0, true, off or the like.
std::optional<bool> to_switch(std::string_view text);

namespace forms {

ValueForm<bool> switch_on();
// As a switch, but the command line too gives it a value.
ValueForm<bool> on_or_off();
ValueForm<int64_t> whole(int64_t least, int64_t most);
ValueForm<Count> count_from(int64_t least);
ValueForm<double> real();
ValueForm<std::complex<double>> complex();
ValueForm<std::string> text();
ValueForm<std::string> input_file();
ValueForm<std::vector<std::string>> names();
ValueForm<std::vector<std::string>> words();
ValueForm<std::vector<std::string>> paths();
ValueForm<double> positive();
ValueForm<OperandName> operand();
ValueForm<DType> dtype();
ValueForm<std::vector<Assignment>> assignments();
ValueForm<std::vector<OperandAssignment>> operand_assignments();

// Whole numbers, separated by commas or by x.
struct ListLimits {
  size_t shortest = 1;
  size_t longest = 1;
  int64_t least = 0;
};
ValueForm<Shape> extents(ListLimits limits);

ValueForm<MatmulRequest::NamedActivation> activation();
ValueForm<TileM> tile_levels();
ValueForm<TileK> k_tile_levels();
ValueForm<CoreTile> core_tile();
ValueForm<int64_t> k_slices();
ValueForm<double> share();
ValueForm<Bytes> gibibytes_up_to(double most);
ValueForm<SearchBudget> seconds();
ValueForm<Shard> shard();
ValueForm<std::vector<CoreRange>> core_ranges();
ValueForm<CycleRange> cycle_range();

// The position of the given word.
size_t position_among(const Given& given, const std::vector<std::string>& words);

template <class Value>
ValueForm<Value> one_of(const std::vector<std::pair<std::string, Value>>& choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  return {OptionInfo::kText,
          [choices, words](const Given& given) { return choices[position_among(given, words)].second; }};
}

}  // namespace forms
}  // namespace cubesim
