// A launch's GM arguments, in the TLM-2.0 memory of someone else's platform.
#pragma once

#include <tlm>

#include "base/storage.h"
#include "driver/tensors/argument_memory.h"

namespace cubesim {

class TlmMemory : public ArgumentMemory {
 public:
  struct Argument {
    std::string name;
    uint64_t address = 0;
    Bytes size;
    bool written = false;

    uint64_t end() const { return address + size.count(); }
  };

  // Nothing is asked of the platform until `place`.
  TlmMemory(tlm::tlm_initiator_socket<>& socket, std::vector<Argument> arguments, bool uses_dmi);

  std::vector<Buffer> place(Device& device) override;
  void write_back() override;
  // Sends a row of a core's transfer to the platform for its time alone: a read's bytes are dropped, and a
  // write carries what the row holds already.
  void time_row(tlm::tlm_command command, Bytes device_address, Bytes length, sc_core::sc_time& delay);
  // Gives up DMI to each region that has a byte from `first` to `last`, and goes on with a copy of it.
  void invalidate(uint64_t first, uint64_t last);

 private:
  // Arguments that overlap are one region, so that they share their bytes and the checks see it.
  struct Region {
    uint64_t address = 0;
    uint64_t end = 0;
    bool written = false;
    Bytes device_address;
    uint8_t* direct = nullptr;  // while DMI to all of it is held
    Storage copy;               // otherwise

    Bytes size() const { return Bytes(static_cast<int64_t>(end - address)); }
    uint8_t* bytes() { return direct != nullptr ? direct : copy.data(); }
  };

  Region& region_of(const Argument& argument);
  void reach(Region& region);
  void transfer(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes);
  void transfer(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes,
                sc_core::sc_time& delay);

  tlm::tlm_initiator_socket<>& socket_;
  std::vector<Argument> arguments_;
  bool uses_dmi_;
  std::vector<Region> regions_;
  Device* running_on_ = nullptr;  // from `place` to `write_back`
};

}  // namespace cubesim
