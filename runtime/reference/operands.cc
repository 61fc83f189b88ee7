#include "runtime/reference/operands.h"

#include <algorithm>

namespace cubesim::reference {
namespace {

// The codes are fetched first and decoded together, so that many fetches can be under way at once.
template <class Real, class Index>
void read_scattered(const Tensor& from, int64_t count, Real* values, Index&& index) {
  static thread_local std::vector<uint8_t> codes;
  codes.resize(count * host_bytes(from.type()));
  const auto fetch = [&]<class Code>(Code /*of_this_size*/) {
    const uint8_t* source = from.data();
    uint8_t* target = codes.data();
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(target + i * sizeof(Code), source + index(i) * sizeof(Code), sizeof(Code));
  };
  switch (host_bytes(from.type())) {
    case 1: fetch(uint8_t{}); break;
    case 2: fetch(uint16_t{}); break;
    case 4: fetch(uint32_t{}); break;
    default: fetch(uint64_t{});
  }
  decode_run(from.type(), codes.data(), count, values);
}

}  // namespace

bool Operands::fit_f32() const {
  const auto fits = [&](const Input& input) {
    return fits_f32(input.type) && fits_f32(tensor(input.view).type());
  };
  return fits(gemm.a) && fits(gemm.b);
}

int64_t Operands::base(const View& view) const {
  int64_t offset =
      view.offset + (view.table >= 0 ? static_cast<int64_t>(tensors_[view.table]->code(batch)) : 0);
  int64_t rest = batch;
  for (size_t axis = gemm.batch.size(); axis > 0 && rest > 0; --axis) {
    offset += rest % gemm.batch[axis - 1] * view.batch[axis - 1];
    rest /= gemm.batch[axis - 1];
  }
  return offset;
}

double Operands::value(const View& view, int64_t row, int64_t col, int64_t part) const {
  const Tensor& from = tensor(view);
  return from.value(is_complex(from.type()) ? 2 * index(view, row, col) + part : index(view, row, col));
}

template <class Real>
void Operands::read_complex(bool left, int64_t first, int64_t first_k, BlockOf<Real>& block) const {
  for (int64_t w = 0; w < block.width; ++w) {
    for (int64_t k = 0; k < block.depth; ++k) {
      const int64_t term = (first_k + k) / 2;
      const int64_t a_part = (first_k + k) % 2;
      if (left) {
        block.at(w, k) =
            value(gemm.a.view, first + w, term, a_part) * (a_part == 1 && gemm.a.conjugate ? -1 : 1);
        continue;
      }
      // (ar + i ai)(br + i bi) = (ar br - ai bi) + i (ar bi + ai br)
      const int64_t out_part = (first + w) % 2;
      const int64_t b_part = a_part ^ out_part;
      const bool negated = (b_part == 1 && gemm.b.conjugate) != (a_part == 1 && out_part == 0);
      block.at(w, k) = value(gemm.b.view, term, (first + w) / 2, b_part) * (negated ? -1 : 1);
    }
  }
}

template <class Real>
void Operands::widen(int64_t first, int64_t first_k, BlockOf<Real>& block) const {
  const Widening& widening = *gemm.b.widening;
  for (int64_t w = 0; w < block.width; ++w) {
    const int64_t col = (first + w) / widening.group_n;
    for (int64_t k = 0; k < block.depth;) {
      const int64_t group = (first_k + k) / widening.group_k;
      const auto scale = static_cast<float>(value(widening.scales, group, col));
      const auto zero = static_cast<float>(widening.zeros ? value(widening.zeros, group, col) : 0);
      for (const int64_t end = std::min(block.depth, (group + 1) * widening.group_k - first_k); k < end; ++k)
        block.at(w, k) = round_to(gemm.b.type, (static_cast<float>(block.at(w, k)) - zero) * scale);
    }
  }
}

template <class Real>
void Operands::read(bool left, int64_t first, int64_t width, int64_t first_k, int64_t depth,
                    BlockOf<Real>& block) const {
  const Input& input = left ? gemm.a : gemm.b;
  const Tensor& from = tensor(input.view);
  block.width = width;
  block.depth = depth;
  block.depth_inner = input.view.column_major != left;
  block.values.resize(width * depth);
  if (parts == 2) return read_complex(left, first, first_k, block);

  const Axes& outer = input.view.column_major ? input.view.cols : input.view.rows;
  const Axes& inner = input.view.column_major ? input.view.rows : input.view.cols;
  const auto [outer_first, outers, inner_first, inners] =
      block.depth_inner ? std::tuple(first, width, first_k, depth) : std::tuple(first_k, depth, first, width);
  const int64_t origin = base(input.view);
  if (inners == 1) {
    const int64_t start = origin + offset_of(inner, inner_first);
    read_scattered(from, outers, block.values.data(), [&, lowest = outer_first](int64_t line) {
      return start + offset_of(outer, lowest + line);
    });
  }
  for (int64_t line = 0; line < outers && inners > 1; ++line) {
    const int64_t start = origin + offset_of(outer, outer_first + line);
    Real* values = block.values.data() + line * inners;
    if (inner.size() == 1 && inner[0].stride == 1) {
      // The host does not foresee short rows that lie far apart.
      const int64_t later =
          origin + offset_of(outer, outer_first + std::min(line + 4, outers - 1)) + inner_first;
      for (int64_t at = 0; at < inners * host_bytes(from.type()); at += 64)
        __builtin_prefetch(from.data(later) + at);
      decode_run(from.type(), from.data(start + inner_first), inners, values);
    } else {
      read_scattered(from, inners, values,
                     [&, lowest = inner_first](int64_t i) { return start + offset_of(inner, lowest + i); });
    }
  }
  if (input.widening && input.widening->scales) {
    widen(first, first_k, block);
  } else if (from.type() != input.type) {
    const Overflow overflow = gemm.conversion.saturate ? Overflow::kSaturate : Overflow::kPropagate;
    const double scale = input.prescale ? value(input.prescale, 0, 0) : 1;
    for (Real& x : block.values)
      x = round_to(input.type, input.prescale ? round_to(DType::kF32, round_to(DType::kF32, x) * scale) : x,
                   overflow);
  }
  if (gemm.hf32 != Hf32::kOff) {
    for (Real& x : block.values)
      x = round_hf32(static_cast<float>(x), summation.hf32_mantissa_bits, gemm.hf32);
  }
}

template void Operands::read(bool, int64_t, int64_t, int64_t, int64_t, BlockOf<float>&) const;
template void Operands::read(bool, int64_t, int64_t, int64_t, int64_t, BlockOf<double>&) const;

int Operands::scale_code(bool left, int64_t w, int64_t group) const {
  const View& scales = left ? gemm.a.scales : gemm.b.scales;
  if (group >= extent_of(left ? scales.cols : scales.rows)) return 0;
  return static_cast<int>(tensor(scales).code(left ? index(scales, w, group) : index(scales, group, w)));
}

}  // namespace cubesim::reference
