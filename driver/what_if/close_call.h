// Where the critical path leaves it open which part is the slowest, an experiment decides.
#pragma once

#include "driver/advice/advice.h"
#include "driver/launch/kept_launches.h"

namespace cubesim {

// Experiments take several timing runs, which only a short run can spare unasked.
bool is_short(const Report& report);

// For a run of one interpreted program. It may write the verdict anew.
void settle_close_call(Report& report, const KeptLaunches& kept, const Setup& setup, Author author);

// Nothing if the field cannot have that value.
std::optional<double> time_with_field(const KeptLaunches& kept, const Setup& setup, const std::string& field,
                                      const std::string& value);

}  // namespace cubesim
