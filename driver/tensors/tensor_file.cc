#include "driver/tensors/tensor_file.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "driver/tensors/data.h"

namespace cubesim {
namespace {

// In place, from the back. The first element takes the lowest bits.
void unpack(Tensor& tensor, int bits) {
  uint8_t* bytes = tensor.data();
  for (int64_t i = tensor.count() - 1; i >= 0; --i) {
    const int64_t first = i * bits;
    const int pair = bytes[first / 8] | (first % 8 + bits > 8 ? bytes[first / 8 + 1] << 8 : 0);
    bytes[i] = pair >> first % 8 & ((1 << bits) - 1);
  }
}

}  // namespace

void require_data(const TensorFile& file, Bytes size) {
  std::error_code ignored;
  const Bytes held = Bytes(static_cast<int64_t>(std::filesystem::file_size(file.path, ignored))) - file.start;
  if (held >= size) return;
  fail(
      "{}: it is truncated: its header promises {} elements in {} bytes, but only {} follow; save or copy it "
      "again",
      file.path, shape_text(file.shape), size.count(), std::max<int64_t>(held.count(), 0));
}

Tensor TensorFile::read() const {
  Tensor tensor(type, shape);
  std::ifstream stream = open_input(path);
  stream.seekg(start.count());
  if (!stream.read(reinterpret_cast<char*>(tensor.data()),
                   packed_bits != 0 ? ceil_div(tensor.count() * packed_bits, 8) : tensor.size().count())) {
    fail("{}: it became shorter while it was being read; try again", path);
  }
  if (packed_bits != 0) unpack(tensor, packed_bits);
  const int64_t width = host_bytes(real_part(type));
  for (int64_t i = 0; big_endian && i < tensor.real_count(); ++i)
    std::reverse(tensor.data() + i * width, tensor.data() + (i + 1) * width);
  if (!fortran_order) return tensor;
  std::vector<size_t> reversed(shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  tensor.reinterpret(type, {shape.rbegin(), shape.rend()});
  return permuted(tensor, reversed);
}

void require_tensor_path(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension != ".npy" && extension != ".safetensors" && !extension.empty())
    fail("cannot save an array as {}; end the name with .npy or .safetensors", path);
  require_writable(path);
}

void save_tensor(const std::string& path, const std::string& name, const Tensor& tensor) {
  const bool npy = extension_of(path) != ".safetensors";
  const DType type = !npy && safetensors_has(tensor.type()) ? tensor.type() : numpy_type(tensor.type());
  if (!npy && !safetensors_has(type)) fail("safetensors has no {}; save {} as .npy", name_of(type), path);
  const std::optional<Tensor> widened =
      type == tensor.type() ? std::nullopt : std::optional(converted(tensor, type));
  const Tensor& saved = widened ? *widened : tensor;
  OutputFile file(path);
  file.write(npy ? npy_header(type, saved.shape()) : safetensors_header(name, saved));
  file.write({reinterpret_cast<const char*>(saved.data()), static_cast<size_t>(saved.size().count())});
  file.commit();
}

}  // namespace cubesim
