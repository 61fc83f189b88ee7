// The writers of each section's code.
#pragma once

#include "runtime/lower/pieces.h"

namespace cubesim {

// Each leaves every flag as it found it.
void write_cube_job(Builder& out, const Job& job, const Chip& chip);
void write_vector_job(Builder& out, const Job& job, const Chip& chip);
void write_vector_pass(Builder& out, const VectorPass& pass, const Chip& chip);

}  // namespace cubesim
