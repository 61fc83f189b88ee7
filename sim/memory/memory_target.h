// Whatever gives the cores' transfers their time, as a TLM-2.0 target of the base protocol. It accepts each
// request at once. Its response comes when the core's pipe is free again, and the delay on that is the
// latency. The requests of one cycle are served in the order of their cores and pipes, so that no time
// depends on the order in which SystemC runs processes.
#pragma once

#include "sim/memory/tile_transaction.h"
// After <tlm>, which it does not include.
#include <tlm_utils/multi_passthrough_target_socket.h>

namespace cubesim {

class MemoryTarget : public sc_core::sc_module {
 public:
  using SC_CURRENT_USER_MODULE = MemoryTarget;

  tlm_utils::multi_passthrough_target_socket<MemoryTarget> cores{"cores"};

  explicit MemoryTarget(const sc_core::sc_module_name& name);

  // The launch's time starts now, and its buffers lie below `end_of_memory`.
  virtual void begin_launch(Bytes /*end_of_memory*/) {}
  virtual void empty_l2() {}
  virtual void clean_l2() {}

 protected:
  struct Pending {
    int socket = 0;
    tlm::tlm_generic_payload* payload = nullptr;
    TileTransaction* tile = nullptr;
  };

  // Must not respond before it returns.
  virtual void accept(const Pending& pending) = 0;
  void respond(const Pending& pending, tlm::tlm_response_status status, sc_core::sc_time latency);

 private:
  tlm::tlm_sync_enum nb_transport_fw(int socket, tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay);
  void accept_arrivals();

  std::vector<Pending> arrivals_;
  sc_core::sc_event arrived_;
};

}  // namespace cubesim
