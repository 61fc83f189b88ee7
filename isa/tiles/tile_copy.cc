// Moving a window between layouts: by lines where both run the same way, else by transposed squares.
#include <algorithm>
#include <cstring>

#include "isa/tiles/tile.h"
#include "isa/tiles/transpose.h"

namespace cubesim {
namespace {

// A fractal's line has one of a few sizes, and goes through registers with no call.
template <int64_t kBytes>
using Size = std::integral_constant<int64_t, kBytes>;

template <int64_t kBytes>
void move_bytes(uint8_t* to, const uint8_t* from, Size<kBytes> /*size*/) {
  std::array<uint8_t, kBytes> line;
  std::memcpy(&line, from, kBytes);
  std::memcpy(to, &line, kBytes);
}
void move_bytes(uint8_t* to, const uint8_t* from, int64_t size) { std::memmove(to, from, size); }

void store_nibble(uint8_t* bytes, int64_t index, unsigned code) {
  const int shift = index % 2 == 0 ? 0 : 4;
  bytes[index / 2] = static_cast<uint8_t>((bytes[index / 2] & ~(15U << shift)) | (code & 15U) << shift);
}

class Copy {
 public:
  Copy(uint8_t* to_bytes, const Tile& to, const uint8_t* from_bytes, const Tile& from)
      : to_bytes_(to_bytes),
        from_bytes_(from_bytes),
        to_(to),
        from_(from),
        bits_(bits_of(to.type)),
        crossed_(by_column(to.layout) != by_column(from.layout)),
        from_gm_(from.space == Space::kGm),
        whole_fractals_(is_fractal(to.layout) && is_fractal(from.layout) &&
                        (to.row | to.col | from.row | from.col | to.rows | to.cols) % kFractalLines == 0) {}

  void run() const {
    if (!crossed_) return copy_lines();
    if (bits_ == 16 && whole_fractals_) return transpose_fractals();
    switch (bits_) {
      case 4:
        return transpose_by(32, [this](int64_t outer, int64_t inner) { transpose_nibbles(outer, inner); });
      case 8: return transpose_squares<uint8_t>();
      case 16: return transpose_squares<uint16_t>();
      case 32: return transpose_squares<uint32_t>();
      default: return copy_elements(0, to_.outers(), 0, to_.inners());
    }
  }

 private:
  uint8_t* to(int64_t offset) const { return to_bytes_ + (offset * bits_ >> 3); }
  const uint8_t* from(int64_t offset) const { return from_bytes_ + (offset * bits_ >> 3); }

  // Whether a place along the inner axis starts on a byte in every line.
  bool on_byte(const Geometry& side, int64_t inner) const {
    return bits_ > 4 || ((side.line_offset(0) + side.inner_offset(inner)) | side.line_stride()) % 2 == 0;
  }

  // The bounds are the destination's.
  void copy_elements(int64_t outer_begin, int64_t outer_end, int64_t inner_begin, int64_t inner_end) const {
    for (int64_t outer = outer_begin; outer < outer_end && inner_begin < inner_end; ++outer) {
      for (int64_t inner = inner_begin; inner < inner_end; ++inner) {
        const int64_t target = to_.line_offset(outer) + to_.inner_offset(inner);
        const int64_t source =
            from_.line_offset(crossed_ ? inner : outer) + from_.inner_offset(crossed_ ? outer : inner);
        if (bits_ == 4) {
          store_nibble(to_bytes_, target, *from(source) >> (source % 2 * 4));
        } else {
          std::memmove(to(target), from(source), bits_ / 8);
        }
      }
    }
  }

  bool is_one_run(const Geometry& geometry) const {
    const int64_t last = to_.outers() - 1;
    return bits_ >= 8 && last > 0 && geometry.contiguous(0) >= to_.inners() &&
           geometry.line_offset(1) - geometry.line_offset(0) == to_.inners() &&
           geometry.line_offset(last) - geometry.line_offset(0) == last * to_.inners();
  }

  // A few lines at a time. Rows of GM often share a set of the host's cache, which holds only so many.
  void copy_lines() const {
    if (is_one_run(to_) && is_one_run(from_)) {
      std::memmove(to(to_.line_offset(0) + to_.inner_offset(0)),
                   from(from_.line_offset(0) + from_.inner_offset(0)),
                   to_.outers() * to_.inners() * bits_ / 8);
      return;
    }
    const int64_t group = from_gm_ ? 4 : kFractalLines;
    for (int64_t first = 0; first < to_.outers(); first += group) {
      const int64_t lines = std::min(group, to_.outers() - first);
      std::array<uint8_t*, kFractalLines> targets;
      std::array<const uint8_t*, kFractalLines> sources;
      for (int64_t i = 0; i < lines; ++i) {
        targets[i] = to(to_.line_offset(first + i));
        sources[i] = from(from_.line_offset(first + i));
      }
      if (from_gm_) prefetch(first + 2 * group, group);
      for (int64_t inner = 0, piece = 0; inner < to_.inners(); inner += piece) {
        piece = std::min(to_.contiguous(inner), from_.contiguous(inner));
        if (bits_ == 4 && !(on_byte(to_, inner) && on_byte(from_, inner) && piece % 2 == 0 &&
                            (to_.line_offset(0) | from_.line_offset(0)) % 2 == 0)) {
          copy_elements(first, first + lines, inner, inner + piece);
          continue;
        }
        const int64_t target = to_.inner_offset(inner) * bits_ >> 3;
        const int64_t source = from_.inner_offset(inner) * bits_ >> 3;
        const auto move_pieces = [&](auto size) {
          for (int64_t i = 0; i < lines; ++i) move_bytes(targets[i] + target, sources[i] + source, size);
        };
        switch (const int64_t size = piece * bits_ / 8) {
          case 2: move_pieces(Size<2>()); break;
          case 32: move_pieces(Size<32>()); break;
          case 64: move_pieces(Size<64>()); break;
          default: move_pieces(size);
        }
      }
    }
  }

  // The host's own prefetcher does not follow short rows that lie far apart.
  // Inlined, because GCC drops a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch(int64_t first, int64_t lines) const {
    const int64_t length = std::min<int64_t>(from_.contiguous(0) * bits_ / 8, 1024);
    for (int64_t line = first; line < std::min(first + lines, from_.outers()); ++line) {
      const uint8_t* start = from(from_.line_offset(line) + from_.inner_offset(0));
      for (int64_t at = 0; at < length; at += 64) __builtin_prefetch(start + at, 0, 2);
    }
  }

  template <class TransposeSquare>
  void transpose_by(int64_t side, TransposeSquare&& transpose_square) const {
    const int64_t outers = to_.outers() / side * side;
    const int64_t inners = to_.inners() / side * side;
    const bool on_bytes = on_byte(to_, 0) && on_byte(from_, 0);
    const auto move_square = [&](int64_t outer, int64_t inner) {
      if (on_bytes && from_.contiguous(outer) >= side && to_.contiguous(inner) >= side) {
        transpose_square(outer, inner);
      } else {
        copy_elements(outer, outer + side, inner, inner + side);
      }
    };
    // Along the lines of the side that is in GM, as they would not stay in the host's cache.
    for (int64_t slow = 0; slow < (from_gm_ ? inners : outers); slow += side) {
      for (int64_t fast = 0; fast < (from_gm_ ? outers : inners); fast += side)
        move_square(from_gm_ ? fast : slow, from_gm_ ? slow : fast);
    }
    copy_elements(0, outers, inners, to_.inners());
    copy_elements(outers, to_.outers(), 0, to_.inners());
  }

  template <class Element>
  void transpose_squares() const {
    constexpr auto kSide = static_cast<int64_t>(Square<Element>::kSide);
    // Local copies, which the stores below cannot alias.
    transpose_by(kSide, [to = to_, from = from_, to_bytes = to_bytes_, from_bytes = from_bytes_](
                            int64_t outer, int64_t inner) {
      const auto lines = [](const Geometry& side, int64_t first, int64_t place, auto&& visit) {
        const int64_t start = side.line_offset(first);
        const bool even = side.line_offset(first + kSide - 1) == start + (kSide - 1) * side.line_stride();
        const int64_t offset = side.inner_offset(place);
        const int64_t stride = side.line_stride();
#pragma GCC unroll 16
        for (int64_t i = 0; i < kSide; ++i)
          visit(i, ((even ? start + i * stride : side.line_offset(first + i)) + offset) * sizeof(Element));
      };
      Square<Element> square;
      lines(from, inner, outer, [&](int64_t i, size_t at) { square.load(i, from_bytes + at); });
      square.transpose();
      lines(to, outer, inner, [&](int64_t i, size_t at) { square.store(i, to_bytes + at); });
    });
  }

  // The commonest move of all, with its addresses worked out once for each 16 x 16.
  void transpose_fractals() const {
    for (int64_t outer = 0; outer < to_.outers(); outer += kFractalLines) {
      for (int64_t inner = 0; inner < to_.inners(); inner += kFractalLines) {
        const uint8_t* source = from(from_.line_offset(inner) + from_.inner_offset(outer));
        uint8_t* target = to(to_.line_offset(outer) + to_.inner_offset(inner));
        for (int64_t quarter = 0; quarter < 4; ++quarter) {
          Square<uint16_t> square;
          for (int64_t i = 0; i < 8; ++i)
            square.load(i, source + quarter / 2 * 256 + quarter % 2 * 16 + 32 * i);
          square.transpose();
          for (int64_t i = 0; i < 8; ++i)
            square.store(i, target + quarter % 2 * 256 + quarter / 2 * 16 + 32 * i);
        }
      }
    }
  }

  // Pairs of lines are merged into bytes of even columns and bytes of odd ones; each set is a byte square.
  void transpose_nibbles(int64_t outer, int64_t inner) const {
    Square<uint8_t> even;
    Square<uint8_t> odd;
    for (int64_t i = 0; i < 16; ++i) {
      even.load(i, from(from_.line_offset(inner + 2 * i) + from_.inner_offset(outer)));
      odd.load(i, from(from_.line_offset(inner + 2 * i + 1) + from_.inner_offset(outer)));
      const auto first = even.rows[i];
      even.rows[i] = (first & 15) | odd.rows[i] << 4;
      odd.rows[i] = first >> 4 | (odd.rows[i] & 0xF0);
    }
    even.transpose();
    odd.transpose();
    for (int64_t i = 0; i < 16; ++i) {
      even.store(i, to(to_.line_offset(outer + 2 * i) + to_.inner_offset(inner)));
      odd.store(i, to(to_.line_offset(outer + 2 * i + 1) + to_.inner_offset(inner)));
    }
  }

  uint8_t* to_bytes_;
  const uint8_t* from_bytes_;
  Geometry to_, from_;
  int bits_;
  bool crossed_, from_gm_, whole_fractals_;
};

Tile row_major_like(const Tile& tile) {
  return {.space = Space::kGm,
          .type = tile.type,
          .box_rows = tile.rows,
          .box_cols = tile.cols,
          .rows = tile.rows,
          .cols = tile.cols};
}

}  // namespace

void gather_tile(uint8_t* elements, const uint8_t* bytes, const Tile& tile) {
  if (bits_of(tile.type) != 4) return copy_tile(elements, row_major_like(tile), bytes, tile);
  const int64_t pitch = ceil_div(tile.cols, 2);
  std::vector<uint8_t> packed(tile.rows * pitch);
  copy_tile(packed.data(), row_major_like(tile), bytes, tile);
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t col = 0; col < tile.cols; ++col)
      elements[row * tile.cols + col] = packed[row * pitch + col / 2] >> (col % 2 * 4) & 15;
  }
}

void scatter_tile(uint8_t* bytes, const Tile& tile, const uint8_t* elements) {
  if (bits_of(tile.type) != 4) return copy_tile(bytes, tile, elements, row_major_like(tile));
  const int64_t pairs = tile.cols / 2;
  const int64_t pitch = ceil_div(tile.cols, 2);
  std::vector<uint8_t> packed(tile.rows * pitch);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const uint8_t* from = elements + row * tile.cols;
    uint8_t* to = packed.data() + row * pitch;
    for (int64_t i = 0; i < pairs; ++i)
      to[i] = static_cast<uint8_t>((from[2 * i] & 15) | from[2 * i + 1] << 4);
    if (pitch > pairs) to[pairs] = from[2 * pairs] & 15;
  }
  copy_tile(bytes, tile, packed.data(), row_major_like(tile));
}

void copy_tile(uint8_t* to_bytes, const Tile& to, const uint8_t* from_bytes, const Tile& from) {
  if (!to.empty()) Copy(to_bytes, to, from_bytes, from).run();
}

void fill_tile(uint8_t* bytes, const Tile& tile, uint64_t code) {
  const Geometry geometry(tile);
  const int64_t size = host_bytes(tile.type);
  if (code == 0 && bits_of(tile.type) >= 8 && tile.step == 1) {
    return geometry.for_each_runs([&](const Runs& runs) {
      for (int64_t i = 0; i < runs.count; ++i)
        std::memset(bytes + runs.start + i * runs.stride, 0, runs.length);
    });
  }
  const std::array<uint64_t, 2> wide = {code, 0};
  for (int64_t outer = 0; outer < geometry.outers(); ++outer) {
    for (int64_t inner = 0; inner < geometry.inners(); ++inner) {
      const int64_t index = geometry.line_offset(outer) + geometry.inner_offset(inner);
      if (bits_of(tile.type) == 4) {
        store_nibble(bytes, index, code);
      } else {
        std::memcpy(bytes + index * size, wide.data(), size);
      }
    }
  }
}

}  // namespace cubesim
