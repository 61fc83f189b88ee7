#include "models/chip_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "models/chip_from_pb.h"
#include "models/chip_lines.h"

namespace cubesim {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::TextFormat;

constexpr int kMaxBases = 8;
const std::string kCommonFile = "common";

std::vector<const FieldDescriptor*> settable_fields() {
  std::vector<const FieldDescriptor*> fields;
  for (int i = 0; i < pb::Chip::descriptor()->field_count(); ++i) {
    const FieldDescriptor* field = pb::Chip::descriptor()->field(i);
    if (!field->is_repeated() && field->name() != "base") fields.push_back(field);
  }
  return fields;
}

const pb::Rule& rule_of(const FieldDescriptor* field) { return field->options().GetExtension(pb::rule); }

std::string value_text(const google::protobuf::Message& message, const FieldDescriptor* field,
                       int index = -1) {
  TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintFieldValueToString(message, field, index, &text);
  return text;
}

void check_bounds(const pb::Chip& fields, const FieldDescriptor* field) {
  const pb::Rule& rule = rule_of(field);
  if (!rule.has_min()) return;
  const std::string text = value_text(fields, field);
  const double value = to_real(text).value_or(-1);
  if (value >= rule.min() && value <= rule.max()) {
    if (rule.power_of_two() && !std::has_single_bit(static_cast<uint64_t>(value)))
      fail("{} is {}; give a power of two", field->name(), text);
    return;
  }
  if (field->name() == "version")
    fail("this cubesim reads version 1 of chip files, not {}; upgrade cubesim", text);
  fail("{} is {}, outside its limits; give a value from {} to {}", field->name(), text, rule.min(),
       rule.max());
}

// A line changes the base's line of the same key. Products and outputs have none: theirs replace all the
// base's.
std::string key_of(const pb::Product& /*line*/) { return ""; }
std::string key_of(const pb::Output& /*line*/) { return ""; }
std::string key_of(const pb::Route& line) { return lower(" " + line.from() + " " + line.to()); }
std::string key_of(const pb::Alignment& line) { return lower(" " + line.of()); }
std::string key_of(const pb::Types& line) { return lower(" " + line.of()); }
std::string key_of(const pb::VectorCost& line) { return lower(" " + line.of()); }
std::string key_of(const pb::VectorType& line) { return lower(" " + line.of()); }

// The same in a file as in the chip that it is folded into.
template <class Line>
std::string line_name(const std::string& kind, const google::protobuf::RepeatedPtrField<Line>& lines,
                      int index) {
  const std::string key = key_of(lines[index]);
  return key.empty() ? fmt::format("{} {}", kind, index) : kind + key;
}

template <class Line>
void merge_by_key(google::protobuf::RepeatedPtrField<Line>& lines) {
  google::protobuf::RepeatedPtrField<Line> merged;
  for (const Line& line : lines) {
    const auto same = std::find_if(merged.begin(), merged.end(),
                                   [&](const Line& old) { return key_of(old) == key_of(line); });
    Line& target = same == merged.end() ? *merged.Add() : *same;
    target.MergeFrom(line);
  }
  lines.Swap(&merged);
}

pb::Chip overlaid(pb::Chip base, const pb::Chip& own) {
  if (own.product_size() > 0) base.clear_product();
  if (own.output_size() > 0) base.clear_output();
  base.MergeFrom(own);
  merge_by_key(*base.mutable_route());
  merge_by_key(*base.mutable_alignment());
  merge_by_key(*base.mutable_types());
  merge_by_key(*base.mutable_vector_cost());
  merge_by_key(*base.mutable_vector_type());
  return base;
}

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& cause) override {
    if (message.empty()) message = fmt::format("{}:{}: {}", line + 1, column + 1, cause);
  }
  std::string message;
};

// What follows the first '#' that is not in quotes.
std::string comment_on(std::string_view line) {
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (quote == 0) {
      if (line[at] == '#') return trim(line.substr(at + 1));
      if (line[at] == '"' || line[at] == '\'') quote = line[at];
    } else if (line[at] == '\\') {
      ++at;
    } else if (line[at] == quote) {
      quote = 0;
    }
  }
  return "";
}

std::vector<std::string> texts_of(const std::vector<std::string>& paths) {
  std::vector<std::string> texts;
  std::ranges::transform(paths, std::back_inserter(texts),
                         [](const std::string& path) { return read_text(path); });
  return texts;
}

}  // namespace

const std::vector<std::string>& chip_names() {
  static const auto kNames = [] {
    std::vector<std::string> names;
    for (const auto& [name, text] : built_in_chip_files()) {
      if (text.find("\nname:") != std::string_view::npos) names.push_back(name);
    }
    return names;
  }();
  return kNames;
}

ChipFile ChipFile::fold(const std::string& text, const std::string& file, int depth) {
  pb::Chip own;
  FirstError error;
  TextFormat::ParseInfoTree places;
  TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(&places);
  if (!parser.ParseFromString(text, &own))
    fail("{}:{} `cubesim chips 910b2` prints a file to start from", file, error.message);

  ChipFile result;
  if (own.has_base()) {
    if (depth >= kMaxBases)
      fail("{}: bases nest past the limit of {}; does one name itself?", file, kMaxBases);
    const auto built_in = built_in_chip_files().find(lower(own.base()));
    const std::string path = std::filesystem::path(file).parent_path() / own.base();
    result = built_in != built_in_chip_files().end()
                 ? fold(std::string(built_in->second), built_in->first, depth + 1)
                 : fold(located(file + ": base", [&] { return read_text(path); }), path, depth + 1);
    if (built_in == built_in_chip_files().end()) result.paths_.insert(result.paths_.begin(), path);
  } else if (text != built_in_chip_files().at(kCommonFile)) {
    result = fold(std::string(built_in_chip_files().at(kCommonFile)), kCommonFile, depth);
  }
  const std::vector<std::string> lines = split(text, "\n");
  // Notes the comment beside a field, and returns its place.
  const auto visit = [&](const FieldDescriptor* field, int index, const std::string& key) {
    const auto line = static_cast<size_t>(places.GetLocation(field, index).line);
    result.provenance_[key] = line < lines.size() ? comment_on(lines[line]) : "";
    return fmt::format("{}:{}", file, line + 1);
  };
  for (const FieldDescriptor* field : settable_fields()) {
    if (pb::Chip::GetReflection()->HasField(own, field))
      located(visit(field, -1, field->name()), [&] { check_bounds(own, field); });
  }
  for_each_kind_of_line(own, [&](const std::string& kind, const auto& list) {
    for (int i = 0; i < list.size(); ++i) {
      result.line_places_[line_name(kind, list, i)] =
          visit(pb::Chip::descriptor()->FindFieldByName(kind), i, kind + key_of(list[i]));
    }
  });

  pb::Chip merged = overlaid(result.fields_ ? *result.fields_ : pb::Chip(), own);
  if (!own.has_name()) merged.set_name(std::filesystem::path(file).stem());
  const ChipFile base = result;
  result.fields_ = std::make_shared<pb::Chip>(std::move(merged));
  const bool inherits_calibration = !own.has_calibration() && !result.fields_->calibration().empty();
  if (inherits_calibration && result.digest() != base.digest())
    result.set("calibration", "", "a field was changed");
  return result;
}

ChipFile ChipFile::parse(const std::string& text, const std::string& file) {
  ChipFile result = fold(text, file, 0);
  for (const FieldDescriptor* field : settable_fields()) {
    if (!field->has_default_value() && !pb::Chip::GetReflection()->HasField(*result.fields_, field)) {
      fail("{}: `{}` is missing; add it, or add a line such as base: \"910b2\"", file, field->name());
    }
  }
  // Only now, because a line may take its rates from any field.
  CoreSpec trial;
  for_each_kind_of_line(*result.fields_, [&](const std::string& kind, const auto& list) {
    for (int i = 0; i < list.size(); ++i) {
      located(result.line_places_.at(line_name(kind, list, i)),
              [&] { add_line(list[i], *result.fields_, trial); });
    }
  });
  return result;
}

ChipFile ChipFile::load(const std::string& name_or_path) {
  static thread_local std::map<std::string, ChipFile> built_ins;
  std::string name = lower(name_or_path);
  if (name.starts_with("ascend")) name.erase(0, 6);
  if (std::ranges::count(chip_names(), name) > 0) {
    if (!built_ins.contains(name)) built_ins[name] = parse(std::string(built_in_chip_files().at(name)), name);
    return built_ins[name];
  }
  std::error_code ignored;
  if (!std::filesystem::exists(name_or_path, ignored)) {
    fail("unknown chip '{}', and no such file; use one of {}, or the path of a chip file", name_or_path,
         join(chip_names()));
  }
  // Each row of a sweep asks for the same file.
  static thread_local ChipFile last;
  static thread_local std::vector<std::string> last_texts;
  const auto is_plain_file = [&](const std::string& path) {
    return std::filesystem::is_regular_file(path, ignored);
  };
  if (!last.paths_.empty() && last.paths_[0] == name_or_path &&
      std::ranges::all_of(last.paths_, is_plain_file) && texts_of(last.paths_) == last_texts)
    return last;
  ChipFile file = parse(read_text(name_or_path), name_or_path);
  file.paths_.insert(file.paths_.begin(), name_or_path);
  file.disown_copied_calibration();
  if (!std::ranges::all_of(file.paths_, is_plain_file)) return file;  // a pipe can be read only once
  last_texts = texts_of(file.paths_);
  return last = file;
}

// A built-in chip that was printed and then edited still has that chip's `calibration` line.
void ChipFile::disown_copied_calibration() {
  if (fields_->calibration().empty()) return;
  bool copied = false;
  for (const std::string& name : chip_names()) {
    const ChipFile built_in = load(name);
    if (built_in.fields_->calibration() != fields_->calibration()) continue;
    if (built_in.digest() == digest()) return;
    copied = true;
  }
  if (copied) set("calibration", "", "a field was changed");
}

void ChipFile::set(const std::string& field_name, const std::string& value, const std::string& provenance) {
  const FieldDescriptor* field = pb::Chip::descriptor()->FindFieldByName(lower(field_name));
  if (field == nullptr || field->is_repeated() || field->name() == "base") {
    std::vector<std::string> names;
    for (const FieldDescriptor* known : settable_fields()) names.push_back(known->name());
    fail("a chip has no settable field '{}' (`cubesim chips 910b2` lists them){}", field_name,
         did_you_mean(field_name, names));
  }
  pb::Chip changed = *fields_;
  const google::protobuf::LogSilencer quiet;
  if (field->type() == FieldDescriptor::TYPE_STRING) {
    pb::Chip::GetReflection()->SetString(&changed, field, value);
  } else if (!TextFormat::ParseFieldValueFromString(value, field, &changed)) {
    fail("'{}' is not a value for {}; give one of type {}", value, field->name(), field->type_name());
  }
  check_bounds(changed, field);
  fields_ = std::make_shared<pb::Chip>(std::move(changed));
  provenance_[field->name()] = provenance;
}

double ChipFile::number(const std::string& field) const {
  return pb::Chip::GetReflection()->GetDouble(*fields_, pb::Chip::descriptor()->FindFieldByName(field));
}

std::vector<FreeParameter> ChipFile::free_parameters() const {
  std::vector<FreeParameter> parameters;
  for (const FieldDescriptor* field : settable_fields()) {
    const pb::Rule& rule = rule_of(field);
    if (!rule.has_fit_min()) continue;
    parameters.push_back({field->name(), pb::Chip::GetReflection()->GetDouble(*fields_, field),
                          rule.fit_min(), rule.fit_max(), rule.fit_on_request(), rule.fit_on_whole_runs()});
  }
  return parameters;
}

Chip ChipFile::chip() const { return chip_from_pb(*fields_); }

std::string ChipFile::text() const {
  std::string text;
  const auto source = [&](const std::string& key) {
    const auto found = provenance_.find(key);
    return found == provenance_.end() || found->second.empty() ? "" : "  # " + found->second;
  };
  for (const FieldDescriptor* field : settable_fields()) {
    if (rule_of(field).has_about()) text += fmt::format("# {}: {}\n", field->name(), rule_of(field).about());
    text += fmt::format("{}: {}{}\n", field->name(), value_text(*fields_, field), source(field->name()));
  }
  for_each_kind_of_line(*fields_, [&](const std::string& kind, const auto& list) {
    const FieldDescriptor* field = pb::Chip::descriptor()->FindFieldByName(kind);
    for (int i = 0; i < list.size(); ++i)
      text +=
          fmt::format("{} {{ {}}}{}\n", kind, value_text(*fields_, field, i), source(kind + key_of(list[i])));
  });
  return text;
}

std::string ChipFile::digest() const {
  static const std::vector<std::string> kLabels = {"version", "name", "about", "calibration"};
  std::string text;
  for (const FieldDescriptor* field : settable_fields()) {
    if (std::ranges::count(kLabels, field->name()) == 0)
      text += fmt::format("{}: {}\n", field->name(), value_text(*fields_, field));
  }
  for_each_kind_of_line(*fields_, [&](const std::string& kind, const auto& list) {
    const FieldDescriptor* field = pb::Chip::descriptor()->FindFieldByName(kind);
    for (int i = 0; i < list.size(); ++i)
      text += fmt::format("{}: {}\n", kind, value_text(*fields_, field, i));
  });
  return digest_of(text);
}

std::string chips_that(const std::function<bool(const Chip&)>& qualifies) {
  std::vector<std::string> names;
  for (const std::string& name : chip_names()) {
    if (qualifies(ChipFile::load(name).chip())) names.push_back(name);
  }
  return names.empty() ? "; no chip has it" : "; use --chip " + join(names, " or ");
}

}  // namespace cubesim
