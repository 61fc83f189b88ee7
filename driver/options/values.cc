#include "driver/options/values.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cubesim {
namespace {

// pandas writes a column of 0s and 1s as decimals once it has an empty cell.
const std::vector<std::pair<std::string, bool>>& switch_words() {
  static const std::vector<std::pair<std::string, bool>> kWords = {
      {"0", false},   {"1", true},   {"off", false}, {"on", true},   {"false", false},
      {"true", true}, {"no", false}, {"yes", true},  {"0.0", false}, {"1.0", true}};
  return kWords;
}

}  // namespace

std::optional<bool> to_switch(std::string_view text) {
  for (const auto& [word, value] : switch_words()) {
    if (word == lower(trim(text))) return value;
  }
  return std::nullopt;
}

}  // namespace cubesim

namespace cubesim::forms {
namespace {

bool read_switch(const Given& given) {
  static const ValueForm<bool> kWords = one_of<bool>(switch_words());
  return kWords.read(given);
}

// "4096", and also "4096.0" and "4e3".
std::optional<int64_t> to_whole(const std::string& text) {
  if (const auto integer = to_integer(text)) return integer;
  const auto real = to_real(text);
  if (real && *real == std::trunc(*real) && std::abs(*real) < 0x1p63) return static_cast<int64_t>(*real);
  return std::nullopt;
}

Count read_count(const Given& given, int64_t least) {
  return {
      .flag = given.flag(), .spelling = given.text(), .value = to_whole(trim(given.text())), .least = least};
}

double read_real(const Given& given) {
  const auto value = to_real(trim(given.text()));
  if (!value || !std::isfinite(*value))
    fail("--{} is '{}'; give a finite number, such as 0.5", given.flag(), given.text());
  return *value;
}

// "2", "-1.5j" or "1+2j".
std::complex<double> read_complex(const Given& given) {
  std::string text = given.text();
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
  if (!text.ends_with('j') && !text.ends_with('i')) return read_real(given);
  text.pop_back();
  for (size_t cut = 0; cut < text.size(); ++cut) {
    if (cut > 0 && text[cut] != '+' && text[cut] != '-') continue;
    const auto real = cut == 0 ? 0 : to_real(text.substr(0, cut));
    const auto imaginary = to_real(text.substr(cut));
    if (real && imaginary && std::isfinite(*real + *imaginary)) return {*real, *imaginary};
  }
  fail("--{} is '{}'; give a number such as 0.5 or 1+2j", given.flag(), given.text());
}

OperandName operand_name(const std::string& text, const Options& options) {
  const auto array = options.arrays.find(text);
  return {text, array == options.arrays.end() ? nullptr : array->second};
}

std::vector<Assignment> read_assignments(const Given& given) {
  std::vector<Assignment> list;
  for (const std::string& entry : given.texts()) {
    const size_t sign = entry.find('=');
    if (sign == std::string::npos || sign == 0)
      fail("--{} is '{}'; write it as {}", given.flag(), entry, given.option.value);
    list.push_back({trim(entry.substr(0, sign)), trim(entry.substr(sign + 1))});
  }
  return list;
}

Shape read_extents(const Given& given, ListLimits limits) {
  std::string text = given.text();
  const std::vector<std::string> parts = split(text, ",");
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].size() == 3 && parts[i][0] == '0' && parts[i - 1][0] != '0' && to_integer(parts[i]))
      fail("--{} is '{}', which seems to have a thousands comma; here commas separate numbers, so remove it",
           given.flag(), text);
  }
  std::ranges::replace(text, ',', 'x');
  const auto values = to_shape(text);
  const auto in_range = [&](int64_t value) { return value >= limits.least && value <= kMaxExtent; };
  if (!values || values->size() < limits.shortest || values->size() > limits.longest ||
      !std::ranges::all_of(*values, in_range)) {
    fail("--{} is '{}'; give {}, in whole numbers from {} to {}", given.flag(), given.text(),
         given.option.value, limits.least, kMaxExtent);
  }
  return *values;
}

// A level that is left out is as large as the one before it.
Shape read_tile_levels(const Given& given, size_t levels) {
  // TILE is PyPTO's category for a tile that is not positive.
  Shape sizes = located("TILE", [&] { return read_extents(given, {.longest = levels, .least = 1}); });
  const int64_t last = sizes.back();
  sizes.resize(levels, last);
  return sizes;
}

// What these names usually mean when they are given no arguments.
std::array<double, 2> usual_arguments(Activation function) {
  if (function == Activation::kLeakyRelu) return {0.01, 0};
  if (function == Activation::kClippedRelu) return {0, 6};
  if (function == Activation::kClamp) return {0, 1};
  return {1, 1};
}

MatmulRequest::NamedActivation read_activation(const Given& given) {
  const std::vector<std::string> parts = split(given.text(), ":,");
  std::string name = parts[0];
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-'; });
  const auto function = static_cast<Activation>(choose("activation", name, kActivationNames));
  std::array<double, 2> arguments = usual_arguments(function);
  for (size_t i = 1; i < parts.size(); ++i) {
    const auto value = to_real(parts[i]);
    if (!value || std::isnan(*value) || i > arguments.size())
      fail("--activation is '{}'; write NAME, NAME:P or NAME:P,Q, with numbers for P and Q", given.text());
    arguments[i - 1] = *value;
  }
  return {parts[0], {.kind = Step::kActivate, .function = function, .p = arguments[0], .q = arguments[1]}};
}

Shard read_shard(const Given& given) {
  const std::vector<std::string> parts = split(given.text(), "/");
  const auto index = to_integer(parts.front());
  const auto count = to_integer(parts.back());
  if (parts.size() != 2 || !index || !count || *index < 0 || *index >= *count)
    fail("--{} is '{}'; give I/N, with I from 0 to N - 1", given.flag(), given.text());
  return {.index = *index, .count = *count};
}

std::vector<CoreRange> read_core_ranges(const Given& given) {
  std::vector<CoreRange> ranges;
  for (const std::string& part : split(given.text(), ",")) {
    const std::vector<std::string> ends = split(part, "-");
    const auto first = to_integer(ends.front());
    const auto last = to_integer(ends.back());
    ranges.push_back({.spelling = part,
                      .well_formed = ends.size() <= 2 && first && last && *first <= *last,
                      .first = first.value_or(0),
                      .last = last.value_or(0)});
  }
  return ranges;
}

CycleRange read_cycle_range(const Given& given) {
  const std::vector<std::string> ends = split(given.text(), ":");
  const auto begin = ends.front().empty() ? 0 : to_integer(ends.front());
  const auto end = ends.back().empty() ? INT64_MAX : to_integer(ends.back());
  if (ends.size() != 2 || !begin || !end || *begin < 0 || *end < *begin)
    fail("--{} is '{}'; give two cycle counts, as in 1000:5000", given.flag(), given.text());
  return {.begin = Cycles(*begin), .end = Cycles(*end)};
}

}  // namespace

size_t position_among(const Given& given, const std::vector<std::string>& words) {
  return choose("--" + given.flag() + " value", trim(given.text()), words);
}

ValueForm<bool> switch_on() { return {OptionInfo::kSwitch, read_switch}; }
ValueForm<bool> on_or_off() { return {OptionInfo::kText, read_switch}; }
ValueForm<double> real() { return {OptionInfo::kReal, read_real}; }
ValueForm<std::complex<double>> complex() { return {OptionInfo::kReal, read_complex}; }
ValueForm<std::string> text() { return {OptionInfo::kText, &Given::text}; }
ValueForm<std::string> input_file() { return {OptionInfo::kInput, &Given::text}; }
ValueForm<std::vector<Assignment>> assignments() { return {OptionInfo::kList, read_assignments}; }
ValueForm<MatmulRequest::NamedActivation> activation() { return {OptionInfo::kText, read_activation}; }
ValueForm<Shard> shard() { return {OptionInfo::kText, read_shard}; }
ValueForm<std::vector<CoreRange>> core_ranges() { return {OptionInfo::kText, read_core_ranges}; }
ValueForm<CycleRange> cycle_range() { return {OptionInfo::kText, read_cycle_range}; }

ValueForm<int64_t> whole(int64_t least, int64_t most) {
  return {OptionInfo::kInteger, [=](const Given& given) { return read_count(given, least).at_most(most); }};
}

ValueForm<Count> count_from(int64_t least) {
  return {OptionInfo::kInteger, [=](const Given& given) { return read_count(given, least); }};
}

ValueForm<std::vector<std::string>> names() {
  return {OptionInfo::kText, [](const Given& given) { return split(given.text(), ","); }};
}

ValueForm<std::vector<std::string>> words() { return {OptionInfo::kWords, &Given::texts}; }
ValueForm<std::vector<std::string>> paths() { return {OptionInfo::kPaths, &Given::texts}; }

ValueForm<double> positive() {
  const auto read = [](const Given& given) {
    const double value = read_real(given);
    if (value <= 0) fail("--{} is {}; give a number above 0", given.flag(), value);
    return value;
  };
  return {OptionInfo::kReal, read};
}

ValueForm<OperandName> operand() {
  return {OptionInfo::kInput, [](const Given& given) { return operand_name(given.text(), given.options); }};
}

ValueForm<DType> dtype() {
  const auto read = [](const Given& given) {
    return located("--" + given.flag(), [&] { return parse_dtype(trim(given.text())); });
  };
  return {OptionInfo::kText, read};
}

ValueForm<std::vector<OperandAssignment>> operand_assignments() {
  const auto read = [](const Given& given) {
    std::vector<OperandAssignment> list;
    for (const Assignment& entry : read_assignments(given))
      list.push_back({entry.name, operand_name(entry.value, given.options)});
    return list;
  };
  return {OptionInfo::kList, read};
}

ValueForm<Shape> extents(ListLimits limits) {
  return {OptionInfo::kText, [=](const Given& given) { return read_extents(given, limits); }};
}

ValueForm<TileM> tile_levels() {
  const auto read = [](const Given& given) {
    const Shape sizes = read_tile_levels(given, 2);
    return TileM{.l0 = sizes[0], .l1 = sizes[1]};
  };
  return {OptionInfo::kText, read};
}

ValueForm<TileK> k_tile_levels() {
  const auto read = [](const Given& given) {
    const Shape sizes = read_tile_levels(given, 3);
    return TileK{.l0 = sizes[0], .a_l1 = sizes[1], .b_l1 = sizes[2]};
  };
  return {OptionInfo::kText, read};
}

ValueForm<CoreTile> core_tile() {
  const auto read = [](const Given& given) {
    const Shape sizes = read_extents(given, {.shortest = 2, .longest = 2, .least = 1});
    return CoreTile{.m = sizes[0], .n = sizes[1]};
  };
  return {OptionInfo::kText, read};
}

ValueForm<int64_t> k_slices() {
  const auto read = [](const Given& given) {
    return lower(given.text()) == "tile" ? kSplitPerTile : read_count(given, 1).at_most(kMaxExtent);
  };
  return {OptionInfo::kText, read};
}

ValueForm<double> share() {
  const auto read = [](const Given& given) {
    const double value = read_real(given);
    if (value <= 0 || value > 1)
      fail("INVALID: --{} is {}; give a share above 0 and at most 1", given.flag(), value);
    return value;
  };
  return {OptionInfo::kReal, read};
}

ValueForm<Bytes> gibibytes_up_to(double most) {
  const auto read = [=](const Given& given) {
    const double value = read_real(given);
    if (value <= 0 || value > most) fail("--{} is {}; give a positive number of GiB", given.flag(), value);
    return Bytes(static_cast<int64_t>(value * 0x1p30));
  };
  return {OptionInfo::kReal, read};
}

ValueForm<SearchBudget> seconds() {
  const auto read = [](const Given& given) {
    const double value = read_real(given);
    if (value <= 0) fail("--{} is {}; give a positive number of seconds", given.flag(), value);
    return SearchBudget{.to_tune = value, .to_calibrate = value};
  };
  return {OptionInfo::kReal, read};
}

}  // namespace cubesim::forms
