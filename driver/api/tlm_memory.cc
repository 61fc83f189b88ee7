#include "driver/api/tlm_memory.h"

#include <algorithm>

#include "base/error.h"

namespace cubesim {
namespace {

constexpr Bytes kBurst = kibibytes(4);

}  // namespace

TlmMemory::TlmMemory(tlm::tlm_initiator_socket<>& socket, std::vector<Argument> arguments, bool uses_dmi)
    : socket_(socket), arguments_(std::move(arguments)), uses_dmi_(uses_dmi) {
  std::vector<Argument> by_address = arguments_;
  std::ranges::sort(by_address, {}, &Argument::address);
  for (const Argument& argument : by_address) {
    if (argument.size == Bytes(0)) continue;
    if (argument.end() < argument.address)
      fail("the argument '{}' runs past the end of the address space; check its address", argument.name);
    if (regions_.empty() || argument.address >= regions_.back().end)
      regions_.push_back({.address = argument.address});
    regions_.back().end = std::max(regions_.back().end, argument.end());
    regions_.back().written |= argument.written;
  }
}

TlmMemory::Region& TlmMemory::region_of(const Argument& argument) {
  return *std::ranges::upper_bound(regions_, argument.address, {}, &Region::end);
}

void TlmMemory::reach(Region& region) {
  tlm::tlm_generic_payload payload;
  payload.set_command(region.written ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload.set_address(region.address);
  tlm::tlm_dmi grant;
  if (uses_dmi_ && socket_->get_direct_mem_ptr(payload, grant) &&
      (region.written ? grant.is_read_write_allowed() : grant.is_read_allowed()) &&
      grant.get_start_address() <= region.address && region.end - 1 <= grant.get_end_address()) {
    region.direct = grant.get_dmi_ptr() + (region.address - grant.get_start_address());
    return;
  }
  region.copy = Storage(region.size());
  transfer(tlm::TLM_READ_COMMAND, region.address, region.copy.span());
}

std::vector<Buffer> TlmMemory::place(Device& device) {
  device.reset();
  for (Region& region : regions_) {
    region.device_address = device.allocate(region.size());
    reach(region);
  }
  // Only now: a transfer may wait, and an earlier region be withdrawn meanwhile.
  std::vector<Buffer> buffers;
  for (const Argument& argument : arguments_) {
    Buffer& buffer = buffers.emplace_back(Buffer{.name = argument.name, .size = argument.size});
    if (argument.size == Bytes(0)) continue;
    Region& region = region_of(argument);
    const auto offset = static_cast<int64_t>(argument.address - region.address);
    buffer.address = region.device_address + Bytes(offset);
    buffer.bytes = region.bytes() + offset;
  }
  running_on_ = &device;
  return buffers;
}

// TLM-2.0 has a target call this before it changes the memory, so the pointer is still good here.
void TlmMemory::invalidate(uint64_t first, uint64_t last) {
  for (Region& region : regions_) {
    if (region.direct == nullptr || last < region.address || first >= region.end) continue;
    region.copy = Storage(region.size());
    if (running_on_ != nullptr) running_on_->move_bytes(region.device_address, region.copy.span());
    std::copy_n(region.direct, region.size().count(), region.copy.data());
    region.direct = nullptr;
  }
}

void TlmMemory::write_back() {
  running_on_ = nullptr;
  // All that was written through DMI is in the platform by now, whatever it withdraws from here on.
  std::vector<Argument> copied;
  std::ranges::copy_if(arguments_, std::back_inserter(copied), [&](const Argument& argument) {
    return argument.written && argument.size > Bytes(0) && region_of(argument).direct == nullptr;
  });
  for (const Argument& argument : copied) {
    Region& region = region_of(argument);
    transfer(tlm::TLM_WRITE_COMMAND, argument.address,
             region.copy.span().subspan(argument.address - region.address, argument.size.count()));
  }
}

void TlmMemory::time_row(tlm::tlm_command command, Bytes device_address, Bytes length,
                         sc_core::sc_time& delay) {
  Region& region =
      *std::prev(std::ranges::upper_bound(regions_, device_address, {}, &Region::device_address));
  const Bytes offset = device_address - region.device_address;
  // A load takes whole lines, which may pass the end.
  const Bytes inside = std::clamp(region.size() - offset, Bytes(), length);
  std::vector<uint8_t> bytes(inside.count());
  if (command == tlm::TLM_WRITE_COMMAND)
    std::copy_n(region.bytes() + offset.count(), bytes.size(), bytes.begin());
  transfer(command, region.address + offset.count(), bytes, delay);
}

void TlmMemory::transfer(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes) {
  sc_core::sc_time ignored;  // these copies are no part of the run
  transfer(command, address, bytes, ignored);
}

void TlmMemory::transfer(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes,
                         sc_core::sc_time& delay) {
  for (size_t at = 0; at < bytes.size(); at += kBurst.count()) {
    const auto length = static_cast<unsigned>(std::min<size_t>(kBurst.count(), bytes.size() - at));
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address + at);
    payload.set_data_ptr(bytes.data() + at);
    payload.set_data_length(length);
    payload.set_streaming_width(length);
    socket_->b_transport(payload, delay);
    if (!payload.is_response_ok())
      fail("the memory answered {} at address {:#x}; check the addresses", payload.get_response_string(),
           address + at);
  }
}

}  // namespace cubesim
