#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "runtime/front/tensile/tensile.h"

namespace cubesim::tensile {
namespace {

using enum DType;

struct TypeCode {
  std::string code, names;
  std::optional<DType> first, second;
};

// In the order of TensileLite's numbers.
const std::vector<TypeCode> kCodes = {{"S", "float single", kF32},
                                      {"D", "double", kF64},
                                      {"C", "complexfloat complexsingle", kC64},
                                      {"Z", "complexdouble", kC128},
                                      {"H", "half", kF16},
                                      {"4xi8", "int8x4", kS8},
                                      {"I", "int32", kS32},
                                      {"B", "bfloat16", kBf16},
                                      {"I8", "int8", kS8},
                                      {"I64", "int64"},
                                      {"X", "xfloat32", kF32},
                                      {"F8N", "float8_fnuz", kE4m3Fnuz},
                                      {"B8N", "bfloat8_fnuz", kE5m2Fnuz},
                                      {"F8B8N", "float8bfloat8_fnuz", kE4m3Fnuz, kE5m2Fnuz},
                                      {"B8F8N", "bfloat8float8_fnuz", kE5m2Fnuz, kE4m3Fnuz},
                                      {"F8", "float8", kE4m3},
                                      {"B8", "bfloat8", kE5m2},
                                      {"F8B8", "float8bfloat8", kE4m3, kE5m2},
                                      {"B8F8", "bfloat8float8", kE5m2, kE4m3},
                                      {"F6", "float6", kE2m3},
                                      {"B6", "bfloat6", kE3m2},
                                      {"F4", "float4", kE2m1},
                                      {"E8", "e8", kE8m0},
                                      {"E5M3", "e5m3"}};

const TypeCode& find_code(const std::string& spelling) {
  for (size_t i = 0; i < kCodes.size(); ++i) {
    if (lower(kCodes[i].code) == lower(spelling) || spelling == std::to_string(i) ||
        std::ranges::count(split(kCodes[i].names, " "), lower(spelling)) > 0)
      return kCodes[i];
  }
  fail("'{}' is not one of TensileLite's types; use a code such as S, H, B, I8 or F8", spelling);
}

}  // namespace

std::vector<std::string> Settings::list(const std::string& key) const {
  const auto found = entries.find(lower(key));
  return found == entries.end() ? std::vector<std::string>() : found->second;
}

std::string Settings::word(const std::string& key, const std::string& fallback) const {
  return list(key).empty() ? fallback : list(key)[0];
}

int64_t Settings::number(const std::string& key, int64_t fallback) const {
  const std::string text = lower(word(key, std::to_string(fallback)));
  if (const auto value = to_integer(text)) return *value;
  return static_cast<int64_t>(choose(key, text, {"false", "true", "no", "yes", "off", "on"}) % 2);
}

ProblemType::ProblemType(Settings type, Settings global, bool fnuz, std::vector<std::string>& notes)
    : keys(std::move(type)),
      globals(std::move(global)),
      fp8_is_fnuz(fnuz),
      batched(keys.number("Batched") != 0),
      transpose_a(keys.number("TransposeA") != 0),
      transpose_b(keys.number("TransposeB", 1) != 0),
      gradient(keys.number("Gradient") != 0),
      use_e(keys.number("UseE") != 0),
      use_bias(keys.number("UseBias")),
      alpha_vector(keys.number("UseScaleAlphaVec")),
      bias_source(lower(keys.word("BiasSrc", "d"))) {
  if (lower(keys.word("OperationType", "GEMM")) != "gemm")
    fail("OperationType is '{}'; only GEMM is read", keys.word("OperationType"));
  if (keys.word("DataType").empty()) fail("this ProblemType has no DataType; add one, such as DataType: h");
  if (use_bias < 0 || use_bias > 3 || alpha_vector < 0 || alpha_vector > 3)
    fail("UseBias and UseScaleAlphaVec must be from 0 to 3");
  choose("BiasSrc", bias_source, {"A", "B", "D"});
  data = find_code(keys.word("DataType")).code;
  dest = find_code(keys.word("DestDataType", data)).code;
  compute = find_code(keys.word("ComputeDataType", dest)).code;
  const std::string activation = lower(keys.word("ActivationType"));
  has_activation = activation == "all" || activation == "hipblaslt_all";

  const auto correct = [&](bool wrong, auto& setting, auto value, const char* note) {
    if (!wrong) return;
    setting = value;
    if (std::ranges::count(notes, note) == 0) notes.emplace_back(note);
  };
  correct(use_e && !has_activation, use_e, false,
          "UseE is turned off where there is no activation, as TensileLite does");
  correct(gradient && use_bias == 0 && !has_activation, gradient, false,
          "Gradient is turned off where there is no bias or activation, as TensileLite does");
  correct(gradient && has_activation && !use_e, use_e, true,
          "UseE is turned on for a gradient with an activation, as TensileLite does");
  correct(!gradient && bias_source != "d", bias_source, "d",
          "BiasSrc is D outside gradient mode, as in TensileLite");
}

DType ProblemType::type_named(const std::string& code, bool second) const {
  const TypeCode& found = find_code(code);
  if (!found.first)
    throw Refusal(
        fmt::format("UNSUPPORTED: no chip has the type {} ({}); use another", found.code, found.names));
  const DType type = second ? found.second.value_or(*found.first) : *found.first;
  if (!fp8_is_fnuz || (type != kE4m3 && type != kE5m2)) return type;
  return type == kE4m3 ? kE4m3Fnuz : kE5m2Fnuz;
}

std::string ProblemType::prefix() const {
  const std::string sum = batched ? "l" : "k";
  const std::string batch = batched ? "k" : "";
  std::string name = fmt::format("Cij{0}_A{1}{0}_B{2}{0}_{3}", batch, transpose_a ? sum + "i" : "i" + sum,
                                 transpose_b ? "j" + sum : sum + "j", data);
  const std::string marks = std::string(keys.number("UseBeta", 1) != 0 ? "B" : "") +
                            (keys.number("HighPrecisionAccumulate") != 0 ? "H" : "");
  if (dest != data || compute != data) name += dest + compute + (marks.empty() ? "" : "_");
  return name + marks + (use_bias != 0 ? "_Bias" : "");
}

}  // namespace cubesim::tensile
