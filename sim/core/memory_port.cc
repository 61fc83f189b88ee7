#include "sim/core/memory_port.h"

namespace cubesim {

MemoryPort::MemoryPort(const sc_core::sc_module_name& name, const CoreId& core)
    : sc_module(name), core_(core) {
  socket.bind(*this);
  payload_.set_extension(&transaction_);
}

MemoryPort::~MemoryPort() { payload_.clear_extension(&transaction_); }

GmResponse MemoryPort::transfer(const TileUse& use, const Buffer& buffer, Cycles start) {
  const Port load = core_.is_vector() ? Port::kVectorLoad : Port::kCubeLoad;
  const Port store = core_.is_vector() ? Port::kVectorStore : Port::kCubeStore;
  transaction_.request = {.core = core_.index,
                          .port = use.writes() ? store : load,
                          .buffer = buffer.address,
                          .tile = &use.tile,
                          .start = start};
  payload_.set_command(use.writes() ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  sc_core::sc_time delay;
  socket->b_transport(payload_, delay);
  return transaction_.response;
}

}  // namespace cubesim
