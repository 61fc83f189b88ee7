// A core's way to the shared L2 and HBM: a TLM-2.0 initiator that sends one transaction for each tile.
#pragma once

#include "sim/events/launch.h"
#include "sim/memory/memory_system.h"

namespace cubesim {

class MemoryPort : public sc_core::sc_module, public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> socket{"socket"};

  MemoryPort(const sc_core::sc_module_name& name, const CoreId& core);
  ~MemoryPort() override;

  // `use` is in GM, inside `buffer`.
  GmResponse transfer(const TileUse& use, const Buffer& buffer, Cycles start);

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

 private:
  CoreId core_;
  tlm::tlm_generic_payload payload_;
  TileTransaction transaction_;
};

}  // namespace cubesim
