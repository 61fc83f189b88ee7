#include "sim/core/memory_port.h"

#include "base/invariant.h"
#include "base/storage.h"
#include "isa/op/cache_hint.h"

namespace cubesim {
namespace {

void list_rows(const Tile& tile, Bytes buffer, GmRequest& request) {
  request.rows.clear();
  const auto add = [&](Runs rows) {
    rows.start += buffer.count();
    request.rows.push_back(rows);
  };
  const Geometry geometry(tile);
  if (tile.step == 1) return geometry.for_each_runs(add);
  // A gather asks for each element by itself.
  for (int64_t outer = 0; outer < geometry.outers(); ++outer) {
    add({(geometry.line_offset(outer) + geometry.inner_offset(0)) * bits_of(tile.type) / 8,
         host_bytes(tile.type), tile.step * bits_of(tile.type) / 8, geometry.inners()});
  }
}

// Values do not travel on this link, but the protocol wants room for them. No buffer of a core is larger.
constexpr Bytes kLongestBurst = mebibytes(64);
uint8_t* room_for_data() {
  static Storage room(kLongestBurst);
  return room.data();
}

}  // namespace

MemoryPort::MemoryPort(const sc_core::sc_module_name& name, const CoreId& core, const ChipTime& time)
    : sc_module(name), core_(core), time_(time) {
  socket.bind(*this);
  for (Channel& channel : channels_) {
    channel.set_mm(this);
    channel.set_extension(&channel.tile);
    channel.set_data_ptr(room_for_data());
  }
}

MemoryPort::~MemoryPort() {
  for (Channel& channel : channels_) channel.clear_extension(&channel.tile);
}

void MemoryPort::request(PipeUnit& unit, const Op& op, const TileUse& use, const Buffer& buffer) {
  Channel& channel = channels_[unit.pipe()];
  channel.unit = &unit;
  const Port load = core_.is_vector() ? Port::kVectorLoad : Port::kCubeLoad;
  const Port store = core_.is_vector() ? Port::kVectorStore : Port::kCubeStore;
  GmRequest& request = channel.tile.request;
  request.core = core_.index;
  request.pipe = unit.pipe();
  request.port = use.writes() ? store : load;
  request.bypasses_l2 = op.on(kBypassL2);
  list_rows(use.tile, buffer.address, request);

  const auto length = static_cast<unsigned>(std::clamp(use.tile.size(), Bytes(1), kLongestBurst).count());
  channel.set_command(use.writes() ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  channel.set_address(request.rows.empty() ? buffer.address.count() : request.rows.front().start);
  channel.set_data_length(length);
  channel.set_streaming_width(length);
  channel.set_dmi_allowed(false);
  channel.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  channel.acquire();
  unit.sleep();
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  const tlm::tlm_sync_enum status = socket->nb_transport_fw(channel, phase, delay);
  invariant(status == tlm::TLM_UPDATED && phase == tlm::END_REQ,
            "a MemoryTarget accepts each request at once");
}

tlm::tlm_sync_enum MemoryPort::nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                               sc_core::sc_time& delay) {
  auto& channel = static_cast<Channel&>(payload);
  channel.response = {time_.now(), time_.cycles_in(delay), channel.tile.transfer};
  answered_[channel.unit->pipe()] = true;
  channel.unit->wake_now();
  channel.release();
  return tlm::TLM_COMPLETED;
}

}  // namespace cubesim
