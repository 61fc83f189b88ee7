#include "sim/memory/memory_target.h"

#include "base/invariant.h"

namespace cubesim {

MemoryTarget::MemoryTarget(const sc_core::sc_module_name& name) : sc_module(name) {
  cores.register_nb_transport_fw(this, &MemoryTarget::nb_transport_fw);
  SC_METHOD(accept_arrivals);
  sensitive << arrived_;
  dont_initialize();
}

tlm::tlm_sync_enum MemoryTarget::nb_transport_fw(int socket, tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  invariant(phase == tlm::BEGIN_REQ && delay == sc_core::SC_ZERO_TIME,
            "a core asks at the present time, and completes each response at once");
  payload.acquire();
  if (arrivals_.empty()) arrived_.notify(sc_core::SC_ZERO_TIME);
  arrivals_.push_back({socket, &payload, payload.get_extension<TileTransaction>()});
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void MemoryTarget::accept_arrivals() {
  std::ranges::sort(arrivals_, {},
                    [](const Pending& one) { return std::pair(one.socket, one.tile->request.pipe); });
  for (const Pending& pending : arrivals_) accept(pending);
  arrivals_.clear();
}

void MemoryTarget::respond(const Pending& pending, tlm::tlm_response_status status,
                           sc_core::sc_time latency) {
  pending.payload->set_response_status(status);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  cores[pending.socket]->nb_transport_bw(*pending.payload, phase, latency);
  pending.payload->release();
}

}  // namespace cubesim
