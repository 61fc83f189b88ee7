#include "driver/tensors/host_memory.h"

namespace cubesim {
namespace {

// The argument as a run of equal matrices. In ND they are all one.
struct Matrices {
  Tile first;
  int64_t count;
};

Matrices matrices_of(const Argument& argument, const Shape& shape) {
  const int64_t elements = element_count(shape);
  if (elements == 0) return {{}, 0};
  int64_t cols = shape.empty() ? 1 : shape.back();
  if (argument.span) cols = elements;  // a raw pointer has no rows to pad
  const int64_t rows = argument.nz ? shape[shape.size() - 2] : elements / cols;
  return {{.space = Space::kGm,
           .type = argument.type,
           .layout = argument.nz ? Layout::kNz : Layout::kNd,
           .box_rows = rows,
           .box_cols = cols,
           .rows = rows,
           .cols = cols},
          elements / (rows * cols)};
}

template <class Visit>
void for_each_matrix(const Argument& argument, Tensor& tensor, Visit&& visit) {
  auto [tile, count] = matrices_of(argument, tensor.shape());
  for (int64_t i = 0; i < count; ++i, tile.address += tile.padded_rows() * tile.padded_cols())
    visit(tile, tensor.data(i * tile.rows * tile.cols));
}

}  // namespace

Bytes gm_size(const Argument& argument, const Shape& shape) {
  const Matrices matrices = matrices_of(argument, shape);
  return matrices.first.box_size() * matrices.count;
}

bool is_repacked(const Argument& argument) { return argument.nz || bits_of(argument.type) < 8; }

HostMemory::HostMemory(const ProgramCall& call, std::vector<TensorPtr> tensors, std::vector<ArgumentUse> uses)
    : call_(call),
      program_(*call.program),
      tensors_(std::move(tensors)),
      packed_(tensors_.size()),
      uses_(std::move(uses)) {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Argument& argument = program_.arguments[i];
    if (!tensors_[i] || !is_repacked(argument)) continue;
    packed_[i] = Storage(gm_size(argument, tensors_[i]->shape()));
    for_each_matrix(argument, *tensors_[i], [&](const Tile& tile, const uint8_t* elements) {
      scatter_tile(packed_[i].data(), tile, elements);
    });
  }
}

std::span<uint8_t> HostMemory::bytes(size_t argument) {
  if (!tensors_[argument]) return {};
  return is_repacked(program_.arguments[argument]) ? packed_[argument].span() : tensors_[argument]->bytes();
}

std::vector<Buffer> HostMemory::place(Device& device) {
  std::vector<Buffer> buffers;
  for (const size_t argument : call_.buffer_arguments()) {
    const Bytes size = call_.arguments[argument].size;
    buffers.push_back(
        {program_.arguments[argument].name, device.allocate(size), size, bytes(argument).data()});
  }
  return buffers;
}

void HostMemory::write_back() {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!tensors_[i] || !uses_[i].written || !is_repacked(program_.arguments[i])) continue;
    for_each_matrix(program_.arguments[i], *tensors_[i], [&](const Tile& tile, uint8_t* elements) {
      gather_tile(elements, packed_[i].data(), tile);
    });
  }
}

}  // namespace cubesim
