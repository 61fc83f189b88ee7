// Arrays on disk: NumPy's .npy and safetensors.
#pragma once

#include <string>

#include "isa/numbers/tensor.h"

namespace cubesim {

// What a header says. The data has been checked to be there, but not read.
struct TensorFile {
  std::string path;
  Shape shape;
  DType type = DType::kU8;
  bool untyped = false;       // codes of `type`'s width, of a format that the header does not name
  bool truth_values = false;  // stored as u8, but never a small float's codes
  Bytes start;
  bool fortran_order = false, big_endian = false;
  int packed_bits = 0;  // when not 0, the elements are packed at this many bits

  Tensor read() const;
};

TensorFile open_npy(const std::string& path);
// `name` may be empty if the file holds one tensor.
TensorFile open_safetensors(const std::string& path, const std::string& name);
size_t count_safetensors(const std::string& path);
// Refuses a header that promises more than the file holds.
void require_data(const TensorFile& file, Bytes size);

// By the extension. A .npy of a type that NumPy lacks is widened exactly.
void save_tensor(const std::string& path, const std::string& name, const Tensor& tensor);
void require_tensor_path(const std::string& path);
std::string npy_header(DType type, const Shape& shape);
std::string safetensors_header(const std::string& name, const Tensor& tensor);
// The type itself if NumPy has it, else the one that holds its values exactly.
DType numpy_type(DType type);
bool safetensors_has(DType type);

}  // namespace cubesim
