// Ascend C's positions, constants, traits and block indices.
#pragma once

#include <tuple>
#include <type_traits>

#include "cubesim/language.h"

#define GM_ADDR uint8_t*

namespace AscendC {

using ::int4b_t;

inline constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

// clang-format off
enum class TPosition : int32_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, SPM, TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX,
  LCM = VECCALC,
};
// clang-format on
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

inline constexpr uint16_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256;
inline constexpr int32_t BLOCK_CUBE = 16;
inline constexpr uint8_t MAX_REPEAT_TIMES = 255, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8;
inline constexpr uint32_t PAD_SIZE = 4;
inline constexpr uint64_t MASK_PLACEHOLDER = 0;

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

template <class A, class B>
using IsSameType = std::is_same<A, B>;
template <class T>
using PrimT = T;

namespace Std {
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same, std::is_same_v;
using std::get, std::make_tuple, std::tuple, std::tuple_element, std::tuple_size, std::tuple_size_v;
template <class T, class... Choices>
inline constexpr bool is_one_of_v = (std::is_same_v<T, Choices> || ...);
}  // namespace Std

namespace detail {

using namespace cubesim::cxx;

inline constexpr bool kA5 = __NPU_ARCH__ == 3510;
inline constexpr int64_t kBlock = 32, kFractal = 512, kRepeat = 256;  // bytes
inline constexpr int64_t kLines = 16;                                 // in a fractal

// Keeps a parameter out of template deduction.
template <class T>
using Given = std::enable_if_t<true, T>;

// Anything but a number is just bytes.
template <class T>
inline constexpr Type kTypeOf = type_of<std::conditional_t<is_number<T>, T, uint8_t>>;
template <class T>
inline constexpr int64_t kBitsOf = bits_of(kTypeOf<T>) == 4 ? 4 : 8 * sizeof(T);

constexpr int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }
constexpr int64_t elements_in(int64_t bytes, Type type) { return bytes * 8 / bits_of(type); }
constexpr int64_t bytes_of(int64_t elements, Type type) { return elements * bits_of(type) / 8; }

constexpr Space space_of(TPosition position) {
  switch (position) {
    case TPosition::GM:
    case TPosition::CO2: return Space::kGm;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::TSCM: return Space::kL1;
    case TPosition::A2: return Space::kL0a;
    case TPosition::B2: return Space::kL0b;
    case TPosition::C2: return Space::kBt;
    case TPosition::CO1: return Space::kL0c;
    case TPosition::C2PIPE2GM: return Space::kFb;
    case TPosition::VECIN:
    case TPosition::VECOUT:
    case TPosition::VECCALC: return Space::kUb;
    case TPosition::SPM:
    case TPosition::C2PIPE2LOCAL:
    case TPosition::MAX: break;
  }
  return Space::kNone;
}

}  // namespace detail

template <class T>
struct SizeOfBits : std::integral_constant<uint32_t, detail::kBitsOf<T>> {};

// The vector cores of a mix kernel are numbered through all of its blocks.
inline int64_t GetBlockIdx() { return get_block_idx() * get_subblockdim() + get_subblockid(); }
inline int64_t GetBlockNum() { return get_block_num(); }
inline int64_t GetSubBlockIdx() { return get_subblockid(); }
inline int64_t GetSubBlockNum() { return get_subblockdim(); }
inline int64_t GetTaskRation() { return get_subblockdim(); }

}  // namespace AscendC
