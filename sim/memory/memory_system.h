// The shared L2 and HBM as a TLM-2.0 target. A transaction is one tile; it carries time, not data.
#pragma once

#include <optional>
#include <systemc>
#include <tlm>

#include "sim/memory/contention.h"

namespace cubesim {

struct TileTransaction : tlm::tlm_extension<TileTransaction> {
  GmRequest request{};
  GmResponse response{};

  tlm_extension_base* clone() const override { return new TileTransaction(*this); }
  void copy_from(const tlm_extension_base& other) override {
    *this = static_cast<const TileTransaction&>(other);
  }
};

class MemorySystem : public sc_core::sc_module, public tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 0> cores{"cores"};

  MemorySystem(const sc_core::sc_module_name& name, const sc_core::sc_time& period)
      : sc_module(name), period_(period) {
    cores.bind(*this);
  }

  void empty_l2(const Chip& chip) { contention_.emplace(chip); }
  void begin_launch(Bytes end_of_memory) { contention_->restart(end_of_memory); }

  // Never waits: the time goes into `delay`.
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    auto& tile = *payload.get_extension<TileTransaction>();
    tile.response = contention_->serve(tile.request);
    delay += period_ * (tile.response.cost.occupancy + tile.response.cost.latency).real();
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    b_transport(payload, delay);
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
    return false;
  }
  unsigned transport_dbg(tlm::tlm_generic_payload& /*payload*/) override { return 0; }

 private:
  sc_core::sc_time period_;
  std::optional<Contention> contention_;
};

}  // namespace cubesim
