#include "driver/expect/expected_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "runtime/problem/building.h"

namespace cubesim {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "64-bit integers are compared as long doubles");

long double exact_value(const Tensor& tensor, int64_t index) {
  if (tensor.type() == DType::kS64) return static_cast<int64_t>(tensor.code(index));
  if (tensor.type() == DType::kU64) return tensor.code(index);
  return tensor.value(index);
}

std::string value_text(const Tensor& tensor, int64_t index) {
  if (tensor.type() == DType::kS64) return std::to_string(static_cast<int64_t>(tensor.code(index)));
  if (tensor.type() == DType::kU64) return std::to_string(tensor.code(index));
  return fmt::format("{}", tensor.value(index));
}

}  // namespace

bool names_data(const OperandName& value) {
  const std::string& text = value.text;
  if (value.array) return true;
  if (text.starts_with("matmul(") && text.ends_with(')')) return false;
  const std::string path = operand_path(text);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored)) return true;
  // What was meant as a file or a shape gets the complaint that one would.
  const std::string extension = extension_of(path);
  const bool has_extension =
      extension.size() > 2 && std::all_of(extension.begin() + 1, extension.end(),
                                          [](char letter) { return letter >= 'a' && letter <= 'z'; });
  const bool is_shape = to_shape(text) && !to_real(text);
  return is_shape || (has_extension && text.find("matmul(") == std::string::npos);
}

ExpectedFile::ExpectedFile(const ExpectationText& text, const OperandName& value, const BoundShapes& bound)
    : target_(select(text.target(), bound, text)),
      name_(bound.program.arguments[target_.tensor].name),
      file_(located("--expect " + name_, [&] { return Source(value); })) {
  if (!file_.has_data())
    fail("--expect {}: '{}' is a shape; give a file, or matmul(A, B)", name_, value.text);
  Shape wanted = file_.shape();
  Shape held = shape_of(target_);
  std::erase(wanted, 1);
  std::erase(held, 1);
  const bool is_pointer = bound.program.arguments[target_.tensor].span.has_value();
  if (element_count(wanted) != element_count(held) ||
      (!is_pointer && wanted.size() > 1 && held.size() > 1 && wanted != held)) {
    fail("--expect {}: {} is {}, but '{}' is {}; give an array of that shape", name_, value.text,
         shape_text(file_.shape()), text.spelling(text.target()), shape_text(shape_of(target_)));
  }
  target_.axes = simplified(target_.axes);
}

Verdict ExpectedFile::compare(const Tensor& got, const StatedTolerance& tolerance, Notes& notes) const {
  Notes ignored;
  const std::optional<DType> file_type = file_.type();
  const bool codes =
      !file_type || (*file_type == DType::kU8 && is_small_float(got.type())) || is_complex(got.type());
  const TensorPtr wanted =
      file_.load(codes ? got.type() : real_part(*file_type), Overflow::kPropagate, ignored);
  const DType type = real_part(got.type());
  const int64_t parts = is_complex(got.type()) ? 2 : 1;
  Verdict verdict{.compared = extent_of(target_.axes) * parts};
  bool zeros_would_fail = false;
  for (int64_t i = 0; i < verdict.compared; ++i) {
    const int64_t element = target_.index(i / parts);
    const int64_t index = element * parts + i % parts;
    const long double value = exact_value(got, index);
    const long double expected = exact_value(*wanted, i);
    const auto size = static_cast<double>(std::abs(expected));
    const auto error = static_cast<double>(std::abs(value - expected));
    const double allowed = tolerance.absolute + tolerance.relative * size;
    zeros_would_fail = zeros_would_fail || size > allowed || !std::isfinite(size);
    if (std::isfinite(error)) verdict.max_abs_error = std::max(verdict.max_abs_error, error);
    const bool same = value == expected || (std::isnan(value) && std::isnan(expected)) ||
                      (!is_integer(type) && value == round_to(type, static_cast<double>(expected)));
    if (same || (std::isfinite(error) && error <= allowed)) continue;
    if (verdict.mismatches++ == 0) {
      verdict.first_mismatch =
          fmt::format("{} is {} but should be {}", element_name(name_, got.shape(), element),
                      value_text(got, index), value_text(*wanted, i));
    }
  }
  if (!zeros_would_fail && verdict.mismatches == 0 && verdict.compared > 0)
    notes.push_back(fmt::format("a result of all zeros would match {} too, so '{}' is barely checked",
                                file_.name(), name_));
  return verdict;
}

}  // namespace cubesim
