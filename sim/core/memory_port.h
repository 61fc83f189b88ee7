// A core's way to the shared L2 and HBM: a TLM-2.0 initiator that sends one transaction for each tile. Each
// pipe can have one under way.
#pragma once

#include "sim/core/pipe_unit.h"
#include "sim/memory/chip_time.h"
#include "sim/memory/tile_transaction.h"

namespace cubesim {

struct GmResponse {
  Cycles end;  // the pipe is free again
  Cycles latency;
  Transfer transfer;
};

class MemoryPort : public sc_core::sc_module,
                   public tlm::tlm_bw_transport_if<>,
                   private tlm::tlm_mm_interface {
 public:
  tlm::tlm_initiator_socket<> socket{"socket"};

  MemoryPort(const sc_core::sc_module_name& name, const CoreId& core, const ChipTime& time);
  ~MemoryPort() override;

  // Starts to move `use`, which is in GM, inside `buffer`. `unit` sleeps until the response comes.
  void request(PipeUnit& unit, const Op& op, const TileUse& use, const Buffer& buffer);
  // Null unless that pipe has a response that it has not yet taken.
  const GmResponse* take_response(Pipe pipe) {
    return std::exchange(answered_[pipe], false) ? &channels_[pipe].response : nullptr;
  }
  // Forgets the responses that a failed run left.
  void restart() { answered_.fill(false); }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

 private:
  struct Channel : tlm::tlm_generic_payload {
    TileTransaction tile;
    PipeUnit* unit = nullptr;
    GmResponse response;
  };

  // The payloads are members, and are used again.
  void free(tlm::tlm_generic_payload* /*payload*/) override {}

  CoreId core_;
  const ChipTime& time_;
  PerPipe<bool> answered_{};
  PerPipe<Channel> channels_;
};

}  // namespace cubesim
