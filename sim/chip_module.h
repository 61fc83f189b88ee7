// The chip: its cores and their shared memory. It never creates a context or calls sc_start, and it finds a
// deadlock from its own pipes, so it can also sit in someone else's platform.
#pragma once

#include <memory>
#include <systemc>

#include "sim/launch.h"

namespace cubesim {

class ChipModule : public sc_core::sc_module {
 public:
  // Builds `groups` cube cores, with their vector cores if asked.
  ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int groups, bool with_vector_cores);
  ~ChipModule() override;

  // `launch` must outlive the run. With `keep_l2` the cache is as the last launch, of the same arguments,
  // left it.
  void start(const Launch& launch, bool keep_l2);
  const sc_core::sc_event& finished() const;
  // Rethrows whatever ended the run early.
  Outcome outcome();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cubesim
