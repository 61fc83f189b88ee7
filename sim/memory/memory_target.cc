#include "sim/memory/memory_target.h"

#include "base/invariant.h"

namespace cubesim {

MemoryTarget::MemoryTarget(const sc_core::sc_module_name& name) : sc_module(name) {
  cores.register_nb_transport_fw(this, &MemoryTarget::nb_transport_fw);
}

tlm::tlm_sync_enum MemoryTarget::nb_transport_fw(int socket, tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  invariant(phase == tlm::BEGIN_REQ && delay == sc_core::SC_ZERO_TIME,
            "a core asks at the present time, and completes each response at once");
  payload.acquire();
  accept({socket, &payload});
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void MemoryTarget::respond(const Pending& pending, tlm::tlm_response_status status,
                           sc_core::sc_time latency) {
  pending.payload->set_response_status(status);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  cores[pending.socket]->nb_transport_bw(*pending.payload, phase, latency);
  pending.payload->release();
}

}  // namespace cubesim
