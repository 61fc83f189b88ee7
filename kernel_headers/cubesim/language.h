// What the vendor's compiler gives every file, in either dialect. cubesim includes this ahead of the user's
// text.
//
// These are not macros, since cubesim rewrites them in the preprocessed text: __global__, __cube__,
// __vector__, __mix__(c, v), [aicore], [host, aicore], and a launch's <<< >>>.
#pragma once

#include "cubesim/intrinsics.h"
#include "cubesim/launch.h"
#include "cubesim/numbers.h"

#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __aicore__
#define __host__
#define __tf__
#define __in__
#define __out__
#define __kfc_workspace__
#define __schedmode__(mode)
#define __forceinline__ inline

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// AscendC::AIC or AscendC::AIV.
inline constexpr int32_t g_coreType = cubesim::cxx::kOnCube ? 1 : 2;
#define ASCEND_IS_AIC constexpr(g_coreType == 1)
#define ASCEND_IS_AIV constexpr(g_coreType == 2)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != 1)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != 2)

inline constexpr auto KERNEL_TYPE_AIC_ONLY = cubesim::cxx::KernelKind::kCube;
inline constexpr auto KERNEL_TYPE_MIX_AIC_1_0 = cubesim::cxx::KernelKind::kCube;
inline constexpr auto KERNEL_TYPE_AIV_ONLY = cubesim::cxx::KernelKind::kVector;
inline constexpr auto KERNEL_TYPE_MIX_AIV_1_0 = cubesim::cxx::KernelKind::kVector;
inline constexpr auto KERNEL_TYPE_MIX_AIC_1_1 = cubesim::cxx::KernelKind::kMixOneVector;
inline constexpr auto KERNEL_TYPE_MIX_AIC_1_2 = cubesim::cxx::KernelKind::kMix;
#define KERNEL_TASK_TYPE_DEFAULT(kind) ::cubesim_engine->declare(kind)

enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 };

// Plain overloads, since a template would be ambiguous with those that libraries of kernels declare.
#define CUBESIM_MIN_AND_MAX(T)                        \
  constexpr T min(T a, T b) { return b < a ? b : a; } \
  constexpr T max(T a, T b) { return a < b ? b : a; }
CUBESIM_MIN_AND_MAX(int)
CUBESIM_MIN_AND_MAX(unsigned)
CUBESIM_MIN_AND_MAX(long)
CUBESIM_MIN_AND_MAX(unsigned long)
CUBESIM_MIN_AND_MAX(long long)
CUBESIM_MIN_AND_MAX(unsigned long long)
CUBESIM_MIN_AND_MAX(float)
CUBESIM_MIN_AND_MAX(double)
#undef CUBESIM_MIN_AND_MAX
