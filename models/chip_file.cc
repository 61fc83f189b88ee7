#include "models/chip_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "models/chip_from_pb.h"

namespace cubesim {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::TextFormat;

constexpr int kMaxBases = 8;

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
  if (value >= rule.min() && value <= rule.max()) return;
  if (field->name() == "version")
    fail("this cubesim reads version 1 of chip files, not {}; upgrade cubesim", text);
  fail("{} is {}, outside its limits; give a value from {} to {}", field->name(), text, rule.min(),
       rule.max());
}

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& cause) override {
    if (message.empty()) message = fmt::format("{}:{}: {}", line + 1, column + 1, cause);
  }
  std::string message;
};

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
  }
  const std::vector<std::string> lines = split(text, "\n");
  const auto at_field = [&](const FieldDescriptor* field, int index, const auto& check) {
    const auto line = static_cast<size_t>(places.GetLocation(field, index).line);
    located(fmt::format("{}:{}", file, line + 1), check);
    const size_t comment = line < lines.size() ? lines[line].rfind('#') : std::string::npos;
    result.provenance_[field->name()] =
        comment == std::string::npos ? "" : trim(lines[line].substr(comment + 1));
  };
  for (const FieldDescriptor* field : settable_fields()) {
    if (pb::Chip::GetReflection()->HasField(own, field))
      at_field(field, -1, [&] { check_bounds(own, field); });
  }
  const auto* schema = pb::Chip::descriptor();
  for (int i = 0; i < own.product_size(); ++i)
    at_field(schema->FindFieldByName("product"), i, [&] { product_from_pb(own.product(i)); });
  for (int i = 0; i < own.output_size(); ++i)
    at_field(schema->FindFieldByName("output"), i, [&] { output_from_pb(own.output(i)); });

  pb::Chip merged = result.fields_ ? *result.fields_ : pb::Chip();
  if (own.product_size() > 0) merged.clear_product();
  if (own.output_size() > 0) merged.clear_output();
  merged.MergeFrom(own);
  if (!own.has_name()) merged.set_name(std::filesystem::path(file).stem());
  result.fields_ = std::make_shared<pb::Chip>(std::move(merged));
  result.file_ = file;
  return result;
}

ChipFile ChipFile::parse(const std::string& text, const std::string& file) {
  ChipFile result = fold(text, file, 0);
  for (const FieldDescriptor* field : settable_fields()) {
    if (!field->has_default_value() && !pb::Chip::GetReflection()->HasField(*result.fields_, field)) {
      fail("{}: `{}` is missing; add it, or add a line such as base: \"910b2\"", file, field->name());
    }
  }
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
  return parse(read_text(name_or_path), name_or_path);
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

std::vector<FreeParameter> ChipFile::free_parameters() const {
  std::vector<FreeParameter> parameters;
  for (const FieldDescriptor* field : settable_fields()) {
    const pb::Rule& rule = rule_of(field);
    if (!rule.has_fit_min()) continue;
    parameters.push_back({field->name(), pb::Chip::GetReflection()->GetDouble(*fields_, field),
                          rule.fit_min(), rule.fit_max()});
  }
  return parameters;
}

Chip ChipFile::chip() const { return chip_from_pb(*fields_); }

std::string ChipFile::text() const {
  std::string text;
  const auto source = [&](const FieldDescriptor* field) {
    const auto found = provenance_.find(field->name());
    return found == provenance_.end() || found->second.empty() ? "" : "  # " + found->second;
  };
  for (const FieldDescriptor* field : settable_fields()) {
    if (rule_of(field).has_about()) text += fmt::format("# {}: {}\n", field->name(), rule_of(field).about());
    text += fmt::format("{}: {}{}\n", field->name(), value_text(*fields_, field), source(field));
  }
  for (const char* name : {"product", "output"}) {
    const FieldDescriptor* field = pb::Chip::descriptor()->FindFieldByName(name);
    for (int i = 0; i < pb::Chip::GetReflection()->FieldSize(*fields_, field); ++i) {
      text += fmt::format("{} {{ {}}}{}\n", name, value_text(*fields_, field, i), source(field));
    }
  }
  return text;
}

std::string chips_that(const std::function<bool(const Chip&)>& qualifies) {
  std::vector<std::string> names;
  for (const std::string& name : chip_names()) {
    if (qualifies(ChipFile::load(name).chip())) names.push_back(name);
  }
  return names.empty() ? "; no chip has it" : "; use --chip " + join(names, " or ");
}

}  // namespace cubesim
