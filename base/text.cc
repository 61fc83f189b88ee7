#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <numeric>

#include "base/error.h"

namespace cubesim {
namespace {

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) { return boost::to_lower_copy(std::string(text)); }
std::string trim(std::string_view text) { return boost::trim_copy(std::string(text)); }

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separators));
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::optional<int64_t> to_integer(std::string_view text) {
  if (!text.starts_with("0x")) return parse_whole<int64_t>(text);
  const auto bits = parse_whole<uint64_t>(text.substr(2), 16);
  return bits ? std::optional(static_cast<int64_t>(*bits)) : std::nullopt;
}

std::optional<double> to_real(std::string_view text) { return parse_whole<double>(text); }

std::string shape_text(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string size_text(Bytes size) {
  double value = size.real();
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (value < 1024) return fmt::format("{:.4g} {}", value, unit);
    value /= 1024;
  }
  return fmt::format("{:.4g} TiB", value);
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices) {
  size_t nearest = std::min<size_t>(3, (word.size() + 1) / 2);
  std::string hint;
  for (const std::string& choice : choices) {
    const size_t distance = edit_distance(lower(word.substr(0, 64)), lower(choice));
    if (distance >= nearest || choice == word) continue;
    nearest = distance;
    hint = fmt::format("; did you mean '{}'?", choice);
  }
  return hint;
}

size_t choose(std::string_view what, std::string_view word, const std::vector<std::string>& choices) {
  const auto is_it = [&](const std::string& choice) {
    return choice.size() == word.size() && boost::iequals(choice, word);
  };
  const auto found = std::ranges::find_if(choices, is_it);
  if (found == choices.end()) fail("unknown {} '{}'; use one of {}", what, word, join(choices));
  return found - choices.begin();
}

}  // namespace cubesim
