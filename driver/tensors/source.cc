#include "driver/tensors/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "driver/tensors/data.h"
#include "driver/tensors/losses.h"

namespace cubesim {
namespace {

TensorPtr as_codes(const Tensor& bytes, DType type, const std::string& name) {
  if (host_bytes(type) != host_bytes(bytes.type())) {
    fail("{} holds codes of {} byte(s), and {} takes {}; give the type that it was saved from", name,
         host_bytes(bytes.type()), name_of(type), host_bytes(type));
  }
  auto tensor = std::make_shared<Tensor>(type, bytes.shape());
  std::copy_n(bytes.data(), bytes.size().count(), tensor->data());
  const int bits = type == DType::kE2m3 || type == DType::kE3m2 ? 6 : bits_of(type);
  for (int64_t i = 0; bits < 8 && i < tensor->count(); ++i) {
    const bool sign_extended = type == DType::kS4 && tensor->code(i) >= 0xF8;
    if (tensor->code(i) >> bits != 0 && !sign_extended)
      fail("{}: element {} is {}, which is not a code of {}; store one element in each byte", name, i,
           tensor->code(i), name_of(type));
    tensor->set_code(i, tensor->code(i) & ((1U << bits) - 1));
  }
  return tensor;
}

}  // namespace

std::optional<Shape> to_shape(std::string_view text) {
  Shape shape;
  for (const std::string& part : split(text, "xX")) {
    // pandas writes 64.0 in any column that has an empty cell.
    const size_t point = part.find('.');
    const bool zeros_follow =
        point != std::string::npos && part.find_first_not_of('0', point + 1) == std::string::npos;
    const auto extent = to_integer(zeros_follow ? part.substr(0, point) : part);
    if (!extent) return std::nullopt;
    shape.push_back(*extent);
  }
  return shape;
}

std::optional<TypedShape> to_typed_shape(const std::string& text) {
  const size_t open = text.find('[');
  if (open == std::string::npos || !text.ends_with(']') || text.find_first_of("/.:") < open)
    return std::nullopt;
  TypedShape typed{.type = parse_dtype(trim(text.substr(0, open)))};
  for (const std::string& part : split(text.substr(open + 1, text.size() - open - 2), ",")) {
    const auto extent = to_integer(part);
    if (!extent) fail("'{}' has the extent '{}'; give whole numbers, as in f16[256,512]", text, part);
    typed.shape.push_back(*extent);
  }
  element_count(typed.shape);
  return typed;
}

std::string operand_path(const std::string& text) {
  constexpr std::string_view kExtension = ".safetensors";
  const size_t end = lower(text).find(std::string(kExtension) + ":");
  return end == std::string::npos ? text : text.substr(0, end + kExtension.size());
}

Source::Source(const OperandName& operand) : name_(operand.text), array_(operand.array) {
  const std::string& text = operand.text;
  const std::string path = operand_path(text);
  if (array_) {
    shape_ = array_->shape();
  } else if (const auto shape = to_shape(text)) {
    shape_ = *shape;
    element_count(shape_);
  } else if (extension_of(path).empty() && !std::ifstream(path)) {
    fail("'{}' is not an operand; give x.npy, model.safetensors:NAME, or a shape such as 128x256", text);
  } else {
    file_ = extension_of(path) == ".safetensors"
                ? open_safetensors(path, text.substr(std::min(path.size() + 1, text.size())))
                : open_npy(path);
    shape_ = file_->shape;
  }
}

std::optional<DType> Source::type() const {
  if (array_) return array_->type();
  return file_ && !file_->untyped ? std::optional(file_->type) : std::nullopt;
}

TensorPtr Source::load(DType type, Overflow overflow, Notes& notes) const {
  TensorPtr stored = array_ ? array_ : std::make_shared<Tensor>(file_->read());
  const bool words =
      bits_of(type) == 64 && is_integer(type) && bits_of(stored->type()) == 64 && is_integer(stored->type());
  const bool plain_bytes = stored->type() == DType::kU8 && !(file_ && file_->truth_values);
  if (stored->type() != type && (untyped() || words || (plain_bytes && is_small_float(type))))
    stored = as_codes(*stored, type, name_);
  if (const int64_t count = count_non_finite(*stored); count > 0)
    notes.push_back(fmt::format("{} holds {} NaN or infinite value(s)", name_, count));
  if (stored->type() == type) return stored;
  auto result = std::make_shared<Tensor>(located(name_, [&] { return converted(*stored, type, overflow); }));
  note_losses(*stored, *result, name_, notes);
  return result;
}

}  // namespace cubesim
