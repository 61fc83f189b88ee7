// An OPERAND as the user names it: a file, an array in memory, or a shape to fill with seeded values.
#pragma once

#include <memory>
#include <optional>

#include "driver/tensors/tensor_file.h"

namespace cubesim {

// What the user should know about a run, though nothing is wrong.
using Notes = std::vector<std::string>;

using TensorPtr = std::shared_ptr<Tensor>;

struct OperandName {
  std::string text;
  TensorPtr array;  // if the text stands for an array in the caller's memory
};

class Source {
 public:
  explicit Source(Shape shape) : shape_(std::move(shape)) {}
  // Reads only a file's header.
  explicit Source(const OperandName& operand);

  const Shape& shape() const { return shape_; }
  bool has_data() const { return file_ || array_; }
  // Nothing for a shape, and for untyped bytes.
  std::optional<DType> type() const;
  bool untyped() const { return file_ && file_->untyped; }
  const std::string& name() const { return name_; }

  // Numbers are rounded to `type`, and untyped bytes are its codes. The result may be the caller's own array.
  TensorPtr load(DType type, Overflow overflow, Notes& notes) const;

 private:
  std::string name_;
  Shape shape_;
  std::optional<TensorFile> file_;
  TensorPtr array_;
};

// "4x128x256"; nothing if the text is not of that form.
std::optional<Shape> to_shape(std::string_view text);

struct TypedShape {
  DType type;
  Shape shape;
};
// "f16[256, 512]"; nothing if the text is not a word and then brackets. Refuses a wrong type or extent.
std::optional<TypedShape> to_typed_shape(const std::string& text);

// The file that an OPERAND names: without a safetensors file's ":NAME".
std::string operand_path(const std::string& text);

}  // namespace cubesim
