// What the front ends share in making a Problem.
#pragma once

#include "models/chip.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// Drops axes of extent 1 and merges those that follow each other in memory. Leaves at least one.
Axes simplified(const Axes& axes);
View make_view(int tensor, Shape batch, const Axes& rows, const Axes& cols);
// One value for the whole product.
View scalar_view(int tensor, const Gemm& gemm);

// The chip's widest sums for these inputs; or, if it has none, what a chip would use.
DType widest_sum(const Chip& chip, DType a, DType b);
// The inputs' type; but s32 for integers, and f32 for small floats.
DType usual_result_type(DType input);
// f32 for most; f64 for f64 sums; s32 where whole numbers stay whole.
DType compute_type(const Problem& problem, const Gemm& gemm);

// The same result by way of (B^T A^T)^T, which makes a column-major result row-major.
void swap_operands(Gemm& gemm);

// Makes A or B 2-of-4 sparse: the chip reads its compressed form instead.
void make_sparse(Problem& problem, Gemm& gemm, bool left);

}  // namespace cubesim
