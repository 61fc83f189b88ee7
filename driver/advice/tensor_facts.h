// What the report's tensors say about a slow path. Each is a clause for the verdict, or empty.
#pragma once

#include "models/chip.h"
#include "traces/report.h"

namespace cubesim {

// The pitch at which the tensor's rows would move faster, if there is one.
std::optional<Bytes> better_pitch(const pb::TensorReport& tensor, const Chip& chip);

std::string about_loads(const Report& report, const Chip& chip, bool on_vector_cores);
std::string about_stores(const Report& report, const Chip& chip);
std::string about_moves(const Report& report, const Chip& chip);
std::string about_hbm(const Report& report, const Chip& chip);
// Of the tensor that is read most from L2.
std::string about_rereads(const Report& report);

}  // namespace cubesim
