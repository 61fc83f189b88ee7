#include "driver/options/options.h"

#include <algorithm>

#include "base/text.h"

namespace cubesim {

const OptionInfo* find_option(std::string_view name) {
  std::string wanted = lower(trim(name));
  std::ranges::replace_if(
      wanted, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  const auto found = std::ranges::find(option_table(), wanted, &OptionInfo::name);
  return found == option_table().end() ? nullptr : &*found;
}

std::vector<std::string> option_names(uint16_t verbs) {
  std::vector<std::string> names;
  for (const OptionInfo& option : option_table()) {
    if ((option.verbs & verbs) != 0) names.push_back(option.name);
  }
  return names;
}

std::vector<std::string> row_option_names() {
  std::vector<std::string> names;
  for (const OptionInfo& option : option_table()) {
    if (option.per_row) names.push_back(option.name);
  }
  return names;
}

void Options::set(std::string_view name, std::string value) {
  const OptionInfo* option = find_option(name);
  if (option == nullptr)
    fail("there is no option '{}'{}", name, did_you_mean(name, option_names(UINT16_MAX)));
  std::vector<std::string>& list = values_[option->name];
  if (!option->repeats()) list.clear();
  list.push_back(std::move(value));
}

void Options::overlay(const Options& other) {
  for (const auto& [name, list] : other.values_) {
    for (const std::string& value : list) set(name, value);
  }
  arrays.insert(other.arrays.begin(), other.arrays.end());
}

Options Options::per_row() const {
  Options kept = *this;
  std::erase_if(kept.values_, [](const auto& entry) { return !find_option(entry.first)->per_row; });
  return kept;
}

Options options_for(Verb verb, const std::multimap<std::string, std::string>& given) {
  Options options;
  for (const auto& [name, value] : given) {
    const OptionInfo* option = find_option(name);
    if (option == nullptr || (option->verbs & verb) == 0)
      fail("there is no option '{}' here{}", name, did_you_mean(name, option_names(verb)));
    options.set(name, value);
  }
  return options;
}

}  // namespace cubesim
