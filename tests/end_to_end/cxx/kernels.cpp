// One kernel for each thing that test_cxx_engine.py tries, so that they share a compile.
#include "bare.h"

#ifndef CHUNK
#define CHUNK 64
#endif

extern "C" __global__ __vector__ void copy(__gm__ float* x, __gm__ float* y, int n) {
  for (int at = get_block_idx() * CHUNK; at < n; at += get_block_num() * CHUNK) bare::copy(y + at, x + at, CHUNK);
}

extern "C" void launch_twice(uint32_t block_dim, void* stream, void* x, void* y, void* z, int n) {
  copy<<<block_dim, nullptr, stream>>>((float*)x, (float*)y, n);
  copy<<<block_dim, nullptr, stream>>>((float*)y, (float*)z, n);
}

__global__ [aicore] void untyped(uint8_t* x, void* y) { bare::copy(y, x, 64); }

__global__ __vector__ void copy_row(float* x, float* y, int row) { bare::copy(y + 64 * row, x + 64 * row, 64); }

namespace shapes {
template <class T, int kCount>
__global__ __vector__ void sized(T* x, T* y) {
  bare::copy(y, x, kCount);
}
}  // namespace shapes

__global__ __vector__ void racy(float* x, float* y) {
  bare::load(0, x, 64);   // first of the race
  bare::store(y, 0, 64);  // second of the race
}

__global__ __vector__ void hangs(float* x) {
  bare::load(0, x, 64);
  wait_flag(PIPE_V, PIPE_MTE2, 1);  // never set
}

__global__ __vector__ void offset(float* x, float* y, int from, int to) { bare::copy(y + to, x + from, 64); }

enum class Colour : uint8_t { kRed, kGreen };
__global__ __vector__ void scalars(float* out, int8_t a, uint64_t b, float c, half d, bool e, Colour f, float* none) {
  const float values[] = {float(a), float(b >> 40), c, d, float(e), float(f == Colour::kGreen), float(!none)};
  for (int i = 0; i < 7; ++i) bare::write(bare::gm(out + i, 1), values[i]);
}

struct Tiling {
  int32_t first, count;
};
__global__ __vector__ void by_value(float* x, float* y, Tiling tiling) { bare::copy(y, x + tiling.first, tiling.count); }
__global__ __vector__ void by_pointer(float* x, float* y, const Tiling* tiling) {
  bare::copy(y, x + tiling->first, tiling->count);
}

__global__ __vector__ void from_table(float* y) {
  static constexpr float kTable[8] = {1, 2, 3, 5, 8, 13, 21, 34};
  bare::copy(y, kTable, 8);
}

// Cores take turns at every write, so a shared counter would run on.
__global__ __vector__ void counts(int* out) {
  static int calls = 10;
  for (int i = 0; i < 3; ++i) bare::put(out, 3 * get_block_idx() + i, calls++);
}

__global__ __vector__ void through_pointer(float* x, float* y, float* seen) {
  bare::copy(y, x, 64);
  pipe_barrier(PIPE_ALL);
  seen[0] = y[5];
}

__global__ __vector__ void steered(float* x, float* y) {
  bare::load(0, x, 64);
  bare::hand_over(PIPE_MTE2, PIPE_S);
  const int count = bare::read<float>(bare::ub(0, 1));
  bare::hand_over(PIPE_MTE2, PIPE_MTE3);
  if (count > 0) bare::store(y, 0, count);
}

// Each core writes 1000 x blocks + 100 x subblocks + 10 x block + subblock.
inline void sign(int* out) {
  const int core = g_coreType == 1 ? 0 : 1 + get_subblockid();
  bare::put(out, 3 * get_block_idx() + core,
            1000 * get_block_num() + 100 * get_subblockdim() + 10 * get_block_idx() + get_subblockid());
}
inline void use_l1(float* x) {
  bare::issue("load", {{"out", bare::local(bare::Space::kL1, 0, bare::Type::kF32, 16, 8)},
                       {"a", bare::global(x, bare::Type::kF32, 16, 8)}});
}
__global__ __cube__ void on_cube(int* out, float* x) { sign(out), use_l1(x); }
__vector__ __global__ void on_vector(int* out, float* x) { sign(out), bare::load(0, x, 8); }
__global__ __mix__(1, 2) void on_both(int* out, float* x) { sign(out), use_l1(x); }
__global__ __mix__(1, 1) void on_one_of_each(int* out, float* x) {
  sign(out), use_l1(x);
  bare::cross_set(PIPE_MTE2, 2, 3);
  wait_flag_dev(3);
}
__global__ void by_statement(int* out, float* x) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  sign(out), use_l1(x);
}
__global__ void found_cube(int* out, float* x) { sign(out), use_l1(x); }
__global__ void found_vector(int* out, float* x) { sign(out), bare::load(0, x, 8); }
__global__ void found_both(int* out, float* x) {
  sign(out), use_l1(x);
  if (get_block_idx() == 1) bare::load(0, x, 8);
}
#if defined(__DAV_VEC__)
__global__ void in_one_pass(int* out, float* x) { sign(out), bare::load(0, x, 8); }
#endif

__global__ __vector__ void divides(int* out, int a, int64_t b, int zero) {
  const int dropped = a % zero;  // by zero
  bare::put(out, 0, zero == 0 ? 7 : dropped);
  bare::put(out, 1, b % zero + b / zero);
}

inline int deeper(int depth) { return deeper(depth + 1) + 1; }
extern "C" void exit(int), abort();
__global__ __vector__ void misbehaves(float* x, float* y, int how) {
  bare::copy(y, x, 64);
  if (how == 0) *static_cast<volatile int*>(nullptr) = 1;  // null
  if (how == 1) y[0] = x[1 << 20];                         // stray
  if (how == 2) deeper(0);
  if (how == 3) exit(3);  // exits
  if (how == 4) abort();  // aborts
  if (how == 5) throw 5;
  while (how == 6) continue;                // spins
  while (how == 7) pipe_barrier(PIPE_V);    // never ends
  if (how == 8) bare::refuse("%s", "Foo");  // refuses
}
