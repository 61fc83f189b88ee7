// Between the public API's plain types and the driver's.
#pragma once

#include "cubesim/cubesim.h"
#include "driver/profiler.h"

namespace cubesim {

// Refuses an option that the verb does not have.
Options options_for(Verb verb, const std::multimap<std::string, std::string>& given);
Result result_of(const Finished& finished);

}  // namespace cubesim
