#include "driver/options.h"

#include <algorithm>
#include <cmath>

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

std::optional<Shape> to_shape(std::string_view text) {
  Shape shape;
  for (const std::string& part : split(text, "xX")) {
    const auto extent = to_integer(part);
    if (!extent) return std::nullopt;
    shape.push_back(*extent);
  }
  return shape;
}

void Options::set(std::string_view name, std::string value) {
  const OptionInfo* option = find_option(name);
  if (option == nullptr)
    fail("there is no option '{}'{}", name, did_you_mean(name, option_names(UINT16_MAX)));
  std::vector<std::string>& list = values_[option->name];
  if (option->kind != OptionInfo::kList) list.clear();
  list.push_back(std::move(value));
}

void Options::overlay(const Options& other) {
  for (const auto& [name, list] : other.values_) {
    for (const std::string& value : list) set(name, value);
  }
  arrays.insert(other.arrays.begin(), other.arrays.end());
}

std::optional<std::string> Options::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second.back());
}

bool Options::on(const std::string& name) const {
  // pandas writes a column of 0s and 1s as decimals once it has an empty cell.
  return choice(name, {"0", "1", "off", "on", "false", "true", "no", "yes", "0.0", "1.0"}) % 2 == 1;
}

std::optional<int64_t> Options::integer(const std::string& name, int64_t least, int64_t most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  auto value = to_integer(trim(*given));
  if (const auto real = to_real(trim(*given));
      !value && real && *real == std::trunc(*real) && std::abs(*real) < 0x1p63)
    value = static_cast<int64_t>(*real);
  if (!value) fail("--{} is '{}'; give a whole number from {} to {}", name, *given, least, most);
  if (*value < least || *value > most)
    fail("--{} is {}, outside its limits; give a whole number from {} to {}", name, *value, least, most);
  return value;
}

std::optional<double> Options::real(const std::string& name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto value = to_real(trim(*given));
  if (!value || !std::isfinite(*value)) fail("--{} is '{}'; give a finite number, such as 0.5", name, *given);
  return value;
}

std::optional<DType> Options::type(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return located("--" + name, [&] { return parse_dtype(trim(*text(name))); });
}

size_t Options::choice(const std::string& name, const std::vector<std::string>& choices) const {
  return has(name) ? choose("--" + name + " value", trim(*text(name)), choices) : 0;
}

std::optional<Shape> Options::integers(const std::string& name, size_t least, size_t most,
                                       int64_t smallest) const {
  auto given = text(name);
  if (!given) return std::nullopt;
  std::ranges::replace(*given, ',', 'x');
  auto values = to_shape(*given);
  if (!values || values->size() < least || values->size() > most ||
      std::ranges::any_of(*values, [&](int64_t value) { return value < smallest || value > kMaxExtent; })) {
    fail("--{} is '{}'; give {}, in whole numbers from {} to {}", name, *text(name), find_option(name)->value,
         smallest, kMaxExtent);
  }
  return values;
}

std::vector<std::pair<std::string, std::string>> Options::pairs(const std::string& name) const {
  std::vector<std::pair<std::string, std::string>> result;
  if (!has(name)) return result;
  for (const std::string& entry : values_.at(name)) {
    const size_t sign = entry.find('=');
    if (sign == std::string::npos || sign == 0)
      fail("--{} is '{}'; write it as {}", name, entry, find_option(name)->value);
    result.emplace_back(trim(entry.substr(0, sign)), trim(entry.substr(sign + 1)));
  }
  return result;
}

}  // namespace cubesim
