// The cube's product, and its modes.
#pragma once

#include "ascend_c/tensors.h"

namespace AscendC {

struct MmadParams {
  constexpr MmadParams() = default;
  constexpr MmadParams(uint16_t rows, uint16_t cols, uint16_t depth, uint8_t unit_flag, bool from_bias,
                       bool from_zero)
      : m(rows),
        n(cols),
        k(depth),
        unitFlag(unit_flag),
        cmatrixSource(from_bias),
        cmatrixInitVal(from_zero) {}

  uint16_t m = 0, n = 0, k = 0;
  uint8_t unitFlag = 0;
  bool cmatrixSource = false, cmatrixInitVal = true;
  bool kDirectionAlign = false, isBias = false;
  bool disableGemv = false;  // A5 alone heeds it
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

namespace detail {

struct Hf32 {
  bool on = false, ties_away = false;
};

inline const char* hf32_rounding(Type type) {
  if (type != Type::kF32) return nullptr;
  const Hf32& mode = core_state<Hf32>();
  if (!mode.on) return nullptr;
  return mode.ties_away ? "round" : "rint";
}

// `bias` counts only if it is in BT.
inline void multiply(const Start& c, const Start& a, const Start& b, const Start& bias,
                     const MmadParams& params) {
  const bool from_zero = params.cmatrixInitVal && !params.isBias;
  const bool from_bias = !from_zero && bias.space == Space::kBt;
  Operand left = a.tile(params.m, params.k, Layout::kNative);
  if (params.m == 1 && !(kA5 && params.disableGemv)) {
    left.layout = Layout::kNd;
  } else if (params.kDirectionAlign && a.type == Type::kF32 && !kA5) {
    left.pitch = round_up(params.k, kLines);
  }
  issue("mmad", {{"out", c.tile(params.m, params.n, Layout::kNative)},
                 {"a", left},
                 {"b", b.tile(params.k, params.n, Layout::kNative)},
                 {"bias", from_bias ? bias.as(c.type).tile(1, params.n) : Operand()},
                 {"init", from_zero || from_bias},
                 {"unit_flag", params.unitFlag},
                 {"hf32", hf32_rounding(a.type)}});
}

}  // namespace detail

template <class C, class A, class B>
void Mmad(const LocalTensor<C>& c, const LocalTensor<A>& a, const LocalTensor<B>& b,
          const MmadParams& params) {
  if (detail::kOnVector) return;
  const detail::Start bias{params.cmatrixSource ? detail::Space::kBt : detail::Space::kNone,
                           detail::kTypeOf<C>, 0};
  detail::multiply(c.start(), a.start(), b.start(), bias, params);
}
template <class C, class A, class B, class Bias>
void Mmad(const LocalTensor<C>& c, const LocalTensor<A>& a, const LocalTensor<B>& b,
          const LocalTensor<Bias>& bias, const MmadParams& params) {
  if (detail::kOnCube) detail::multiply(c.start(), a.start(), b.start(), bias.start(), params);
}

inline void SetHF32Mode(bool on) { detail::core_state<detail::Hf32>().on = on; }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool ties_away) { detail::core_state<detail::Hf32>().ties_away = ties_away; }
inline void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }

// These change only the order in which a product makes its fractals, which the model does not follow.
inline void SetMMLayoutTransform(bool /*row_major*/) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

}  // namespace AscendC
