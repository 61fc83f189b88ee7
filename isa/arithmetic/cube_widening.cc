#include "isa/arithmetic/cube_widening.h"

#include <span>

#include "base/invariant.h"
#include "isa/tiles/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/arithmetic/cube_widening.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "isa/numbers/widen_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {

// For a piece of 4-bit elements, two to a byte.
class NibbleLanes {
 public:
  explicit NibbleLanes(DType type) : values_(value_table(type).data()) {
    for (int code = 0; code < 16; ++code) {
      const auto bits = std::bit_cast<uint32_t>(values_[code]);
      top_[code] = bits >> 24;
      second_[code] = bits >> 16;
      whole_[code] = static_cast<int8_t>(is_integer(type) ? values_[code] : values_[code] / kFp4Step);
    }
  }

#if HWY_TARGET == HWY_SCALAR
  Floats operator()(const uint8_t* codes, int64_t first) const {
    return hn::Set(kFloats, values_[code_at(codes, first)]);
  }
  Words whole(const uint8_t* codes, int64_t first) const {
    return hn::Set(kWords, static_cast<int8_t>(whole_[code_at(codes, first)]));
  }

 private:
  static int code_at(const uint8_t* codes, int64_t index) { return codes[index / 2] >> index % 2 * 4 & 15; }
#else
  // Two bytes hold all of a value's bits.
  HWY_INLINE Floats operator()(const uint8_t* codes, int64_t first) const {
    const Words code = codes_from(codes, first);
    return hn::BitCast(kFloats,
                       hn::ShiftLeft<24>(look_up(top_, code)) | hn::ShiftLeft<16>(look_up(second_, code)));
  }
  HWY_INLINE Words whole(const uint8_t* codes, int64_t first) const {
    return hn::ShiftRight<24>(hn::ShiftLeft<24>(look_up(whole_, codes_from(codes, first))));
  }

 private:
  HWY_INLINE static Words word_at(const uint8_t* codes, int64_t index) {
    return hn::Set(kWords, static_cast<int32_t>(load_code(DType::kS32, codes, index)));
  }
  HWY_INLINE static Words codes_from(const uint8_t* codes, int64_t first) {
    static constexpr std::array<int32_t, 16> kShifts = {0, 4, 8, 12, 16, 20, 24, 28,
                                                        0, 4, 8, 12, 16, 20, 24, 28};
    Words word = word_at(codes, first / 8);
    if (hn::Lanes(kWords) == 16) word = hn::IfThenElse(hn::FirstN(kWords, 8), word, word_at(codes, 1));
    return (word >> hn::LoadU(kWords, kShifts.data() + first % 8)) & hn::Set(kWords, 15);
  }
  // A word's other bytes look up code 0, which is +0 in every type.
  HWY_INLINE static Words look_up(const std::array<uint8_t, 16>& table, Words code) {
    return hn::TableLookupBytes(hn::LoadDup128(hn::Repartition<uint8_t, decltype(kWords)>(), table.data()),
                                code);
  }
#endif

  const float* values_;
  alignas(16) std::array<uint8_t, 16> top_{}, second_{}, whole_{};
};

// A piece as s16: by itself, or interleaved with another. The compiler vectorises those of s8 for each
// target.
HWY_INLINE void put_piece(const S8Lanes& /*lanes*/, const uint8_t* HWY_RESTRICT codes,
                          int16_t* HWY_RESTRICT terms) {
#pragma GCC unroll 1
  for (int i = 0; i < 16; ++i)
    terms[i] = static_cast<int8_t>(codes[i]);  // NOLINT(bugprone-signed-char-misuse)
}
HWY_INLINE void put_pieces(const S8Lanes& lanes, const uint8_t* even, const uint8_t* odd, int16_t* terms) {
  std::array<uint8_t, 32> both;
#pragma GCC unroll 1
  for (int i = 0; i < 16; ++i) {
    both[2 * i] = even[i];
    both[2 * i + 1] = odd[i];
  }
  put_piece(lanes, both.data(), terms);
  put_piece(lanes, both.data() + 16, terms + 16);
}
HWY_INLINE void put_piece(const NibbleLanes& lanes, const uint8_t* codes, int16_t* terms) {
  const hn::Rebind<int16_t, decltype(kWords)> halves;
  for (size_t i = 0; i < 16; i += hn::Lanes(kWords))
    hn::StoreU(hn::DemoteTo(halves, lanes.whole(codes, i)), halves, terms + i);
}
HWY_INLINE void put_pieces(const NibbleLanes& lanes, const uint8_t* even, const uint8_t* odd,
                           int16_t* terms) {
  for (size_t i = 0; i < 16; i += hn::Lanes(kWords)) {
    const Words pairs =
        (lanes.whole(even, i) & hn::Set(kWords, 0xFFFF)) | hn::ShiftLeft<16>(lanes.whole(odd, i));
    hn::StoreU(pairs, kWords, reinterpret_cast<int32_t*>(terms) + i);
  }
}

// The grids and the decoders are taken by value, so that the stores cannot alias them.
struct GridView {
  explicit GridView(const CodeGrid& grid) : bytes(grid.bytes), rows(grid.rows), pieces(grid.pieces) {}
  const uint8_t* bytes;
  std::span<const int64_t> rows, pieces;
};

enum class Scaled : uint8_t { kNot, kAsA, kAsB };

template <Scaled kScaled, class Lanes>
void widen_with(Lanes lanes, GridView from, ValueGrid<float> to, const float* scales) {
  const int64_t pieces = std::ssize(from.pieces);
  for (int64_t row = 0; row < std::ssize(from.rows); ++row) {
    const uint8_t* line = from.bytes + from.rows[row];
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const uint8_t* codes = line + from.pieces[piece];
      float* values = to.values + row * to.row_pitch + piece * to.piece_pitch;
      for (size_t i = 0; i < 16; i += hn::Lanes(kFloats)) {
        Floats value = lanes(codes, i);
        if constexpr (kScaled == Scaled::kAsA) value *= hn::Set(kFloats, scales[(row * pieces + piece) >> 1]);
        if constexpr (kScaled == Scaled::kAsB)
          value *= hn::LoadU(kFloats, scales + (row / kMxBlock * pieces + piece) * 16 + i);
        hn::StoreU(value, kFloats, values + i);
      }
    }
  }
}

void widen_grid(const CodeGrid& from, const ValueGrid<float>& to, const BlockScales& scales) {
  const auto widen_all = [&](auto lanes) {
    if (scales.of_a != nullptr) return widen_with<Scaled::kAsA>(lanes, GridView(from), to, scales.of_a);
    if (scales.of_b != nullptr) return widen_with<Scaled::kAsB>(lanes, GridView(from), to, scales.of_b);
    widen_with<Scaled::kNot>(lanes, GridView(from), to, nullptr);
  };
  if (bits_of(from.type) == 4) return widen_all(NibbleLanes(from.type));
  with_lanes_of(from.type, widen_all);
}

template <class Lanes>
void pair_columns_with(Lanes lanes, GridView from, ValueGrid<int32_t> to) {
  for (int64_t row = 0; row < std::ssize(from.rows); ++row) {
    const uint8_t* line = from.bytes + from.rows[row];
    int32_t* values = to.values + row * to.row_pitch;
    for (const int64_t offset : from.pieces) {
      put_piece(lanes, line + offset, reinterpret_cast<int16_t*>(values));
      values += to.piece_pitch;
    }
  }
}

template <class Lanes>
void pair_rows_with(Lanes lanes, GridView from, ValueGrid<int32_t> to) {
  for (int64_t pair = 0; pair < std::ssize(from.rows) / 2; ++pair) {
    const uint8_t* even = from.bytes + from.rows[2 * pair];
    const uint8_t* odd = from.bytes + from.rows[2 * pair + 1];
    int32_t* values = to.values + pair * to.row_pitch;
    for (const int64_t offset : from.pieces) {
      put_pieces(lanes, even + offset, odd + offset, reinterpret_cast<int16_t*>(values));
      values += to.piece_pitch;
    }
  }
}

void pair_grid(const CodeGrid& from, const ValueGrid<int32_t>& to, bool rows) {
  const auto pair_all = [&](auto lanes) {
    if (rows) return pair_rows_with(lanes, GridView(from), to);
    pair_columns_with(lanes, GridView(from), to);
  };
  if (from.type == DType::kS8) return pair_all(S8Lanes());
  pair_all(NibbleLanes(from.type));
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(widen_grid);
HWY_EXPORT(pair_grid);

template <class Real>
void widen_each_piece(const CodeGrid& from, const ValueGrid<Real>& to) {
  std::array<uint8_t, 16> unpacked{};
  for (int64_t row = 0; row < std::ssize(from.rows); ++row) {
    for (int64_t piece = 0; piece < std::ssize(from.pieces); ++piece) {
      const uint8_t* codes = from.bytes + from.rows[row] + from.pieces[piece];
      if (bits_of(from.type) == 4) {
        for (int i = 0; i < 16; ++i) unpacked[i] = codes[i / 2] >> i % 2 * 4 & 15;
        codes = unpacked.data();
      }
      decode_run(from.type, codes, 16, to.values + row * to.row_pitch + piece * to.piece_pitch);
    }
  }
}

}  // namespace

void widen(const CodeGrid& from, const ValueGrid<float>& to, const BlockScales& scales) {
  if (HWY_NAMESPACE::has_lanes(from.type)) return HWY_DYNAMIC_DISPATCH(widen_grid)(from, to, scales);
  invariant(scales.of_a == nullptr && scales.of_b == nullptr, "an MX operand is of a small type");
  widen_each_piece(from, to);
}
void widen(const CodeGrid& from, const ValueGrid<double>& to) { widen_each_piece(from, to); }
void pair_columns(const CodeGrid& from, const ValueGrid<int32_t>& to) {
  HWY_DYNAMIC_DISPATCH(pair_grid)(from, to, false);
}
void pair_rows(const CodeGrid& from, const ValueGrid<int32_t>& to) {
  HWY_DYNAMIC_DISPATCH(pair_grid)(from, to, true);
}

}  // namespace cubesim
#endif
