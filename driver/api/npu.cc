#include "cubesim/npu.h"

#include "driver/api/result.h"
#include "driver/launch/launch_program.h"
#include "driver/launch/outputs.h"
#include "driver/programs/binding.h"

namespace cubesim {
namespace {

constexpr Bytes kBurst = kibibytes(4);

class TlmMemory : public ArgumentMemory {
 public:
  explicit TlmMemory(tlm::tlm_initiator_socket<>& socket) : socket_(socket) {}

  void add(const std::string& name, uint64_t address, Bytes size, bool written) {
    Region& region = regions_.emplace_back(Region{name, address, written});
    if (size == Bytes(0)) return;
    tlm::tlm_generic_payload payload;
    payload.set_command(written ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    payload.set_address(address);
    tlm::tlm_dmi direct;
    if (socket_->get_direct_mem_ptr(payload, direct) &&
        (written ? direct.is_read_write_allowed() : direct.is_read_allowed()) &&
        direct.get_start_address() <= address && address + size.count() - 1 <= direct.get_end_address()) {
      region.bytes = {direct.get_dmi_ptr() + (address - direct.get_start_address()),
                      static_cast<size_t>(size.count())};
      return;
    }
    region.copy = Storage(size);
    region.bytes = region.copy.span();
    transfer(region, tlm::TLM_READ_COMMAND);
  }

  std::vector<Buffer> place(Device& device) override {
    device.reset();
    std::vector<Buffer> buffers;
    for (const Region& region : regions_) {
      const Bytes size(std::ssize(region.bytes));
      buffers.push_back({region.name, device.allocate(size), size, region.bytes.data()});
    }
    return buffers;
  }

  void write_back() override {
    for (const Region& region : regions_) {
      if (region.written && region.copy.data() != nullptr) transfer(region, tlm::TLM_WRITE_COMMAND);
    }
  }

 private:
  struct Region {
    std::string name;
    uint64_t address = 0;
    bool written = false;
    Storage copy;
    std::span<uint8_t> bytes;
  };

  void transfer(const Region& region, tlm::tlm_command command) {
    for (size_t at = 0; at < region.bytes.size(); at += kBurst.count()) {
      const auto length = static_cast<unsigned>(std::min<size_t>(kBurst.count(), region.bytes.size() - at));
      tlm::tlm_generic_payload payload;
      payload.set_command(command);
      payload.set_address(region.address + at);
      payload.set_data_ptr(region.bytes.data() + at);
      payload.set_data_length(length);
      payload.set_streaming_width(length);
      sc_core::sc_time delay;
      socket_->b_transport(payload, delay);
      if (!payload.is_response_ok())
        fail("the memory answered {} at address {:#x}; check the addresses", payload.get_response_string(),
             region.address + at);
    }
  }

  tlm::tlm_initiator_socket<>& socket_;
  std::vector<Region> regions_;
};

}  // namespace

class Npu::Parts : public tlm::tlm_bw_transport_if<> {
 public:
  explicit Parts(const Options& given)
      : options(given), setup(simulation_request(given)), device(setup.chip, {.groups = setup.cores, .vector_cores = true}, Device::Host::kPlatform) {}

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {
    if (running)
      SC_REPORT_ERROR("cubesim",
                      "DMI was withdrawn during a launch; do not grant it for memory that can move");
  }

  Options options;
  Setup setup;
  Device device;
  bool running = false;
};

Npu::Npu(const sc_core::sc_module_name& name, const std::multimap<std::string, std::string>& options)
    : sc_module(name), parts_(std::make_unique<Parts>(options_for(kRun, options))) {
  gm.bind(*parts_);
}

Npu::~Npu() = default;

Result Npu::run(const std::string& program_path, const std::map<std::string, uint64_t>& addresses,
                const std::multimap<std::string, std::string>& options) {
  if (parts_->running) fail("{} is still running a launch; wait for it to return", name());
  const Options own = options_for(kRun, options);
  for (const char* flag : {"chip", "set", "cores"}) {
    if (own.has(flag)) fail("the chip is fixed when the module is built; give '{}' to its constructor", flag);
  }
  Options all = parts_->options;
  all.overlay(own);
  for (const char* flag : {"expect", "save", "l2"}) {
    if (all.has(flag))
      fail("'{}' does not apply inside a platform, whose memory holds the data; drop it", flag);
  }
  const ViewRequest views = view_request(all);
  check_output_paths(views.files);
  const Setup setup(simulation_request(all));
  const RunRequest request = run_request(all);
  const Program program = read_program(program_path, request.kernel);
  BoundProgram bound = bind_arguments(program, setup, request);
  const std::vector<ArgumentUse> uses = argument_uses(program);
  TlmMemory memory(gm);
  for (const size_t i : bound.call.buffer_arguments()) {
    const std::string& argument = program.arguments[i].name;
    const Bytes size = bound.call.arguments[i].size;
    if (size > Bytes(0) && !addresses.contains(argument))
      fail("{}: the argument '{}' has no address; add it to `addresses`", program.file, argument);
    memory.add(argument, size > Bytes(0) ? addresses.at(argument) : 0, size, uses[i].written);
  }
  sc_core::wait(setup.launch_us, sc_core::SC_US);
  parts_->running = true;
  const std::unique_ptr<Parts, void (*)(Parts*)> until_it_ends(parts_.get(), [](Parts* parts) { parts->running = false; });
  Finished finished = launch_program(bound.call, memory, setup, views, {.device = &parts_->device});
  settle_status(finished.report, setup.strict);
  emit_program(program, views.files);
  write_views(finished, views.files);
  return result_of(finished);
}

}  // namespace cubesim
