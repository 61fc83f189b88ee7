// Finds the waits of a kernel that order nothing, that hold back more than they must, or that cost the most.
#pragma once

#include "driver/what_if/rerun.h"

namespace cubesim {

struct WaitChange {
  enum class Kind : uint8_t {
    kNeedless,  // all of these can go together
    kMovable,
    kGuardsReuse,  // or is a barrier: it cannot simply go
  };

  Kind kind;
  SyncEdit edit;
  const Site* wait;  // the costliest of those that it touches
  Cycles waited;     // there, over all cores
  std::string text;  // in the kernel's own lines
  std::optional<Space> reused;
};

// The longest waits first. It takes one run, at about three times the usual cost. `program` is the file whose
// lines need no name. Nothing if the run is too long to judge, or its waits do not follow their sets.
std::optional<std::vector<WaitChange>> find_wait_changes(const KeptLaunches& kept, const Setup& setup,
                                                         const std::string& program);

// "lines 4, 9", in order.
std::string lines_text(std::vector<const Site*> sites, const std::string& program);
// Where the user wrote it.
const Place& place_of(const Site& site);

}  // namespace cubesim
