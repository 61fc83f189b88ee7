// Making and preparing operands on the host. No part of a result is computed here.
#pragma once

#include "isa/numbers/tensor.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// The same values for the same name, type, shape and seed, on any host and with any number of threads.
Tensor generate(const TensorSpec& spec, uint64_t seed, int threads);

Tensor converted(const Tensor& from, DType type, Overflow overflow = Overflow::kPropagate);

// Axis i of the result is axis order[i] of `from`.
Tensor permuted(const Tensor& from, const std::vector<size_t>& order);

// Quantises a wide operand as the OCP MX specification does: each 32 along K share the power of two that puts
// their largest magnitude in the type's top binade. Returns the relative RMS error.
double quantise_mx(const Gemm& gemm, MatmulSide side, const Tensor& wide, Tensor& elements, Tensor& scales);

// Fills the kept values and the indices of a 2-of-4 operand. With `prune` it first zeroes all but two of each
// four; otherwise an operand with more is refused.
void compress_sparse(const Gemm& gemm, MatmulSide side, Tensor& dense, const Tensor* table, Tensor& kept,
                     Tensor& indices, bool prune);

}  // namespace cubesim
