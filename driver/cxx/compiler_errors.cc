#include "driver/cxx/compiler_errors.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr size_t kMostErrors = 3, kLongestMessage = 300, kLongestQuote = 150;

// "gemm.cpp:12: error: text"
struct Diagnostic {
  std::string file;
  int line = 0;
  std::string level, text;
};

std::vector<Diagnostic> diagnostics_in(const std::string& output) {
  std::vector<Diagnostic> found;
  for (const std::string& line : split(output, "\n")) {
    for (const std::string level : {"fatal error", "error", "warning", "note"}) {
      const size_t at = line.find(": " + level + ": ");
      const size_t colon = at == std::string::npos || at == 0 ? std::string::npos : line.rfind(':', at - 1);
      if (colon == std::string::npos) continue;
      if (const auto number = to_integer(line.substr(colon + 1, at - colon - 1))) {
        found.push_back(
            {line.substr(0, colon), static_cast<int>(*number), level, line.substr(at + level.size() + 4)});
        break;
      }
    }
  }
  return found;
}

// The `nth` text between single quotes, from 0.
std::string quoted_in(const std::string& text, size_t nth) {
  const std::vector<std::string> parts = split(text, "'");
  return 2 * nth + 1 < parts.size() ? parts[2 * nth + 1] : "";
}

std::optional<std::string> missing_interface(const std::string& text) {
  const std::string name = quoted_in(text, 0);
  if (text.find("' file not found") != std::string::npos) {
    for (const char* vendors :
         {"lib/", "adv_api/", "basic_api/", "simt_api/", "c_api/", "kernel_", "pto/", "acl/", "aclnn",
          "runtime/", "tiling/", "opdev/", "register/", "hccl", "shmem"}) {
      if (name.starts_with(vendors)) return "the header " + name;
    }
  }
  const std::string owner = split(quoted_in(text, 1), "<")[0];
  const bool is_ours = owner == "pto" || owner.starts_with("pto::") || owner.starts_with("AscendC") ||
                       owner.starts_with("platform_ascendc");
  if (is_ours && text.starts_with("no ") && text.find(" named '") != std::string::npos)
    return owner + "::" + name;
  return std::nullopt;
}

std::string advice_on(const std::string& text) {
  if (text.ends_with("file not found")) return "; give its folder with -I";
  for (const char* unknown : {"use of undeclared identifier", "unknown type name", "no template named"}) {
    if (text.starts_with(unknown) && text.find("did you mean") == std::string::npos)
      return "; if that is one of the vendor's interfaces, cubesim does not have it";
  }
  return "";
}

// Clang spells out a failed assertion's condition, which can be far longer than the message that follows it.
std::string without_condition(const std::string& text) {
  const size_t start = text.find(" due to requirement '");
  const size_t end = std::min(text.find("' \"", start), text.find("': ", start));
  return end == std::string::npos ? text : text.substr(0, start) + text.substr(end + 1);
}

std::string quote_of(const Diagnostic& place) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(place.file, ignored)) return "";
  return fmt::format("\n  {:>5} | {}", place.line,
                     nth_line(read_file(place.file), place.line).substr(0, kLongestQuote));
}

}  // namespace

void fail_to_compile(const std::string& output, const std::string& file, const std::string& own_headers) {
  const std::vector<Diagnostic> all = diagnostics_in(output);
  const auto is_error = [](const Diagnostic& one) { return one.level.ends_with("error"); };
  const auto is_users = [&](const Diagnostic& one) {
    return !one.file.starts_with(own_headers) && !one.file.starts_with("/usr/");
  };
  std::vector<std::string> errors;
  for (auto error = all.begin(); error != all.end() && errors.size() < kMostErrors; ++error) {
    if (!is_error(*error)) continue;
    // An error inside a header's template is followed by the calls that led there.
    const auto next = std::find_if(error + 1, all.end(), is_error);
    const auto own = std::find_if(error, next, is_users);
    const Diagnostic& place = own != next ? *own : *error;
    const std::string where =
        place.file == "--kernel" ? file + ": --kernel" : fmt::format("{}:{}", place.file, place.line);
    if (const std::optional<std::string> missing = missing_interface(error->text);
        missing && errors.empty()) {
      const size_t guess = error->text.find("; did you mean");
      throw Refusal(fmt::format("{}: UNSUPPORTED: cubesim does not have {}{}{}", where, *missing,
                                guess == std::string::npos ? "" : error->text.substr(guess),
                                quote_of(place)));
    }
    errors.push_back(fmt::format("{}: {}{}{}", where,
                                 without_condition(error->text).substr(0, kLongestMessage),
                                 advice_on(error->text), quote_of(place)));
  }
  if (errors.empty())
    fail("{}: clang could not build it: {}", file, trim(output.substr(0, 3 * kLongestMessage)));
  fail("{}", join(errors, "\n"));
}

void refuse_overridden_defines(const std::string& output) {
  const std::vector<Diagnostic> all = diagnostics_in(output);
  for (size_t i = 0; i + 1 < all.size(); ++i) {
    const std::string name = quoted_in(all[i].text, 0);
    if (all[i].text.find("macro redefined") == std::string::npos || all[i + 1].file != "<command line>" ||
        name.starts_with("__"))
      continue;
    fail("{0}:{1}: this #define replaces the value that -D gives {2}; put it under `#ifndef {2}`",
         all[i].file, all[i].line, name);
  }
}

std::set<std::string> undefined_symbols(const std::string& output) {
  constexpr std::string_view kLead = "undefined reference to `";
  std::set<std::string> names;
  for (const std::string& line : split(output, "\n")) {
    if (const size_t at = line.find(kLead); at != std::string::npos)
      names.insert(line.substr(at + kLead.size(), line.rfind('\'') - at - kLead.size()));
  }
  return names;
}

}  // namespace cubesim
