#include "sim/device/device.h"

#include <mutex>

#include "sim/device/chip_module.h"

// The SystemC library refers to this even when the program has a `main` of its own.
extern "C" [[gnu::weak, gnu::visibility("default")]] int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

namespace cubesim {

// SystemC elaborates once per context, so each device gets a new one. This relies on two globals of the
// Accellera implementation, not on the standard.
class Device::Context {
 public:
  // Makes the context the current one for as long as it lasts.
  class Entered {
   public:
    explicit Entered(const Context& context)
        : lock_(one_kernel()),
          outer_(std::exchange(sc_core::sc_curr_simcontext, context.own.get())),
          outer_default_(std::exchange(sc_core::sc_default_global_context, context.own.get())) {}
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() {
      sc_core::sc_curr_simcontext = outer_;
      sc_core::sc_default_global_context = outer_default_;
    }

   private:
    static std::mutex& one_kernel() {
      static std::mutex mutex;
      return mutex;
    }

    std::lock_guard<std::mutex> lock_;
    sc_core::sc_simcontext* outer_;
    sc_core::sc_simcontext* outer_default_;
  };

  std::unique_ptr<sc_core::sc_simcontext> own;
};

namespace {

// Newest first, where SystemC finds each at once. Left to its context, they take quadratic time.
void end_processes(const sc_core::sc_object& parent) {
  const std::vector<sc_core::sc_object*>& children = parent.get_child_objects();
  // A copy, as a process that ends leaves the list.
  for (sc_core::sc_object* child : std::vector(children.rbegin(), children.rend())) {
    if (sc_core::sc_process_handle process(child); process.valid()) {
      process.kill();
    } else {
      end_processes(*child);
    }
  }
}

}  // namespace

Device::Device(const Chip& chip, Size size, Host host, MemoryTarget* memory) : chip_(chip), size_(size) {
  if (host == Host::kPlatform) {
    module_ = std::make_unique<ChipModule>("chip", chip, size.groups, size.vector_cores, memory);
    return;
  }
  context_ = std::make_unique<Context>();
  const Context::Entered entered(*context_);
  context_->own.reset(sc_core::sc_get_curr_simcontext());  // with none current, this makes one
  module_ = std::make_unique<ChipModule>("chip", chip, size.groups, size.vector_cores, nullptr);
  context_->own->initialize(true);
}

Device::~Device() {
  if (!context_) return;
  const Context::Entered entered(*context_);
  end_processes(*module_);
  module_.reset();
  context_->own.reset();
}

Device::Size Device::size_for(const Launch& launch, const Chip& chip) {
  const auto has_vector_code = [](const KernelSource* kernel) { return kernel->info().has_vector_code; };
  return {launch.groups_on(chip), std::ranges::any_of(launch.kernels, has_vector_code)};
}

Bytes Device::allocate(Bytes size) {
  const Bytes whole_lines(round_up(size.count(), chip_.timing.line().count()));
  return std::exchange(end_of_memory_, end_of_memory_ + whole_lines);
}

void Device::reset() {
  end_of_memory_ = {};
  module_->reset();
}

void Device::move_bytes(Bytes address, std::span<uint8_t> bytes) { module_->move_bytes(address, bytes); }

void Device::warm_up(const Launch& launch) {
  run(launch);
  module_->clean_l2();
}

Outcome Device::run(const Launch& launch) {
  const Size needed = size_for(launch, chip_);
  invariant(needed.groups <= size_.groups && (size_.vector_cores || !needed.vector_cores),
            "a device has the cores that its launches use");
  for (const Buffer& buffer : launch.buffers)
    invariant(buffer.address + buffer.size <= end_of_memory_,
              "a launch's buffers lie in its device's memory");
  running_ = true;
  if (context_) {
    const Context::Entered entered(*context_);
    module_->start(launch, end_of_memory_);
    sc_core::sc_start();
  } else {
    module_->start(launch, end_of_memory_);
    sc_core::wait(module_->finished());
  }
  Outcome outcome = module_->outcome();
  running_ = false;
  return outcome;
}

}  // namespace cubesim
