// The parts of the chip that can limit a run, and how far each does, from the report's critical path.
#pragma once

#include "traces/report.h"

namespace cubesim {

struct Limit {
  std::string bound;  // the report's word for it
  std::string title;
  std::string pipe;   // empty for a part of the memory system
  std::string field;  // of the chip, to make it twice as fast
  double factor = 2;  // for that field

  // These are shares of the run's cycles.
  double path = 0;  // of the critical path
  double busy = 0;  // on the core where it is busiest
  double gain = 0;  // about, if it were twice as fast
};

// Those that the run uses, with the largest gain first.
std::vector<Limit> limits_of(const Report& report);

// Of the critical path. An empty word stands for any.
double path_share(const Report& report, const std::string& pipe, const std::string& doing);

}  // namespace cubesim
