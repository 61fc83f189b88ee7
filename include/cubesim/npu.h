// The NPU as a module in your own SystemC platform, with its GM in your TLM-2.0 memory.
//
// The bytes are reached through DMI where the target grants it; otherwise they are read with b_transport when
// a launch starts and written back when it ends. Time comes from the chip's own model of its L2 and HBM.
// If the target invalidates DMI to an argument during a launch, that argument is copied at once, and written
// back at the end. Arguments may overlap, and races between them are then found.
//
// With {"memory-timing", "platform"} among the constructor's options, your memory gives the time instead.
// Each row of each transfer is then a b_transport, and DMI is not used. What those writes carry may be out of
// date; the results arrive when the launch ends.
#pragma once

#include <memory>
#include <systemc>
#include <tlm>

#include "cubesim/cubesim.h"

namespace cubesim {

class CUBESIM_API Npu : public sc_core::sc_module {
 public:
  tlm::tlm_initiator_socket<> gm{"gm"};

  // `options` apply to every launch, and choose the chip: {{"chip", "950pr"}}.
  explicit Npu(const sc_core::sc_module_name& name,
               const std::multimap<std::string, std::string>& options = {});
  ~Npu() override;

  // Call from an SC_THREAD, one launch at a time; it returns when the kernel has ended. `addresses` places
  // each GM argument, laid out as the program declares it. `options` are those of `run`, such as `arg` and
  // `blocks`.
  Result run(const std::string& program_path, const std::map<std::string, uint64_t>& addresses,
             const std::multimap<std::string, std::string>& options = {});

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace cubesim
