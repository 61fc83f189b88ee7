#include "sim/compiled/guest.h"

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "isa/program/program.h"

namespace cubesim {
namespace {

constexpr Bytes kHostStack = mebibytes(256), kCoreStack = mebibytes(2);
// More than a core has room for: these are the host's own, and too large to copy at every turn.
constexpr Bytes kMostStatics = mebibytes(1);

Guest* latest = nullptr;

std::string formatted(const char* format, va_list values) {
  std::array<char, 1024> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  return text.data();
}

int64_t figure_of(const Chip& chip, std::string_view name) {
  if (name == "cube_cores") return chip.cores;
  if (name == "vector_cores") return int64_t{chip.cores} * chip.vectors_per_core;
  if (name == "l2") return chip.l2.count();
  return chip.capacity[static_cast<Space>(choose("figure of a chip", name, kSpaceNames))].count();
}

void* allocate_in(Machine& machine, size_t size) {
  const Bytes room =
      std::min(machine.limits.memory, machine.chip.capacity[Space::kGm]) - machine.memory.total();
  if (room < Bytes() || size > static_cast<size_t>(room.count())) return nullptr;
  const size_t position = machine.memory.allocate(fmt::format("allocation {}", ++machine.allocations),
                                                  Bytes(static_cast<int64_t>(size)));
  if (position >= kMaxAllocations)
    fail("there are more device allocations than the limit of {}; free some, or join them", kMaxAllocations);
  return machine.memory.buffers()[position].bytes;
}

int64_t room_at(const DeviceMemory& memory, const void* bytes) {
  const auto pointer = reinterpret_cast<uintptr_t>(bytes);
  const std::optional<size_t> position = memory.find(pointer);
  if (!position || memory.is_constant(*position)) return -1;
  const int64_t offset = memory.offset_in(*position, pointer);
  return offset < 0 ? 0 : std::max<int64_t>(memory.buffers()[*position].size.count() - offset, 0);
}

std::string stray_access(const DeviceMemory& memory, uintptr_t address) {
  if (address < 4096) return "through a null pointer";
  const std::optional<size_t> position = memory.find(address);
  if (!position) return "where there is no memory";
  const Buffer& buffer = memory.buffers()[*position];
  return fmt::format("at byte {} of '{}', which has {}", memory.offset_in(*position, address), buffer.name,
                     buffer.size.count());
}

}  // namespace

// The functions that compiled code calls. No exception may pass through that code, which could catch it.
struct EngineCalls {
  template <class Work>
  static auto answer(const void* frame, Work&& work) {
    if (Fibre::current() == nullptr) {
      std::fputs("cubesim: only the thread that runs main may launch kernels and use device memory\n",
                 stderr);
      _Exit(2);
    }
    Guest& guest = *latest;
    guest.frame_ = frame;
    try {
      try {
        return work(guest);
      } catch (const InputError&) {
        located(guest.place(), [] { throw; });
      }
    } catch (...) {
      guest.failure_ = std::current_exception();
    }
    guest.abandon();
  }

  static int64_t issue(const char* instruction, const cxx::Field* fields, size_t count) {
    return answer(__builtin_frame_address(0), [&](Guest& guest) {
      guest.fibre_.show_life();
      return guest.issue(instruction, {fields, count});
    });
  }
  static void report(cxx::Severity severity, const char* kind, const char* format, va_list values) {
    std::string message = formatted(format, values);
    answer(__builtin_frame_address(0), [&](Guest& guest) {
      guest.report(static_cast<Severity>(severity), parse_finding_kind(kind), std::move(message));
    });
  }
  static void stop() {
    answer(__builtin_frame_address(0), [](Guest& guest) { guest.abandon(); });
  }
  static void refuse(const char* format, va_list values) {
    const std::string what = formatted(format, values);
    answer(__builtin_frame_address(0),
           [&](Guest& /*guest*/) { throw Refusal("UNSUPPORTED: cubesim does not have " + what); });
  }
  static void* state(void* (*make)(), void (*destroy)(void*)) { return latest->state(make, destroy); }
  static void declare(cxx::KernelKind kind) {
    answer(__builtin_frame_address(0), [&](Guest& guest) { guest.declare(kind); });
  }
  static void launch(const cxx::Callable* kernel, const char* name, int64_t blocks, void* const* arguments) {
    answer(__builtin_frame_address(0), [&](Guest& guest) {
      if (kernel == nullptr) fail("this launch comes before main has started; move it into main");
      guest.launch(*kernel, name, blocks, arguments);
    });
  }
  static void* allocate(size_t size) {
    return answer(__builtin_frame_address(0),
                  [&](Guest& guest) { return allocate_in(guest.machine_, size); });
  }
  static bool release(void* bytes) {
    return answer(__builtin_frame_address(0),
                  [&](Guest& guest) { return guest.machine_.memory.release(bytes); });
  }
  static int64_t room(const void* bytes) { return room_at(latest->machine_.memory, bytes); }
  static int64_t chip(const char* figure) {
    return answer(__builtin_frame_address(0),
                  [&](Guest& guest) { return figure_of(guest.machine_.chip, figure); });
  }
};

cxx::Engine& Guest::engine() {
  static cxx::Engine calls{
      .issue = EngineCalls::issue,
      .report = EngineCalls::report,
      .stop = EngineCalls::stop,
      .exit = Fibre::exit,
      .refuse = EngineCalls::refuse,
      .state = EngineCalls::state,
      .declare = EngineCalls::declare,
      .launch = EngineCalls::launch,
      .allocate = EngineCalls::allocate,
      .release = EngineCalls::release,
      .room = EngineCalls::room,
      .chip = EngineCalls::chip,
      .decode = [](cxx::Type type, uint64_t code) { return decode(dtype_of(type), code); },
      .encode = [](cxx::Type type, double value) { return encode(dtype_of(type), value); }};
  return calls;
}

Guest::Guest(Machine& machine, std::function<void()> body)
    : machine_(machine), fibre_(std::move(body), kHostStack, machine.limits.host_seconds) {}

Guest::Guest(Machine& machine, const CoreTask& task, double patience)
    : machine_(machine),
      core_(task.core),
      fibre_([call = task.function.callable->call, arguments = task.arguments] { call(arguments); },
             kCoreStack, std::min(patience, machine.limits.host_seconds)) {
  if (std::ssize(task.function.pass->statics()) <= kMostStatics.count())
    statics_ = task.function.pass->statics();
  other_statics_.assign(statics_.begin(), statics_.end());
}

Guest::~Guest() {
  for (const State& state : states_) state.destroy(state.value);
}

void Guest::swap_statics() { std::ranges::swap_ranges(statics_, other_statics_); }

void Guest::resume() {
  latest = this;
  engine().core = core_;
  swap_statics();
  fibre_.resume();
  swap_statics();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void* Guest::state(void* (*make)(), void (*destroy)(void*)) {
  for (const State& state : states_) {
    if (state.make == make) return state.value;
  }
  void* value = make();
  states_.push_back({make, destroy, value});
  return value;
}

Frames Guest::frames() const {
  Frames found;
  fibre_.walk(frame_, found);
  return found;
}

int64_t Guest::issue(const char* instruction, Fields /*fields*/) {
  fail("the host's code issues the instruction {}; move it into a __global__ function, and launch that",
       instruction);
}

void Guest::report(Severity /*severity*/, FindingKind /*kind*/, std::string message) { fail("{}", message); }

void Guest::launch(const cxx::Callable& /*kernel*/, const char* name, int64_t /*blocks*/,
                   void* const* /*arguments*/) {
  fail("{} is launched from a kernel, or outside main; only the host's code can launch one", name);
}

std::string Guest::trap_text() const {
  const Trap& trap = *fibre_.trap();
  switch (trap.kind) {
    case Trap::kStackOverflow:
      return "overflowed its stack; look for endless recursion, or a huge local array";
    case Trap::kExit: return fmt::format("called exit({})", trap.number);
    case Trap::kException:
      return "threw an exception that nothing caught" +
             (fibre_.exception_text().empty() ? "" : ": " + fibre_.exception_text());
    case Trap::kEndless:
      if (core_.blocks == 0) {
        return fmt::format(
            "ran for {:g} s without a launch; look for an endless loop, or raise --max-seconds",
            fibre_.patience());
      }
      return fmt::format(
          "ran for {:g} s without an instruction; look for an endless loop. To wait for another core, poll "
          "with "
          "GetValue, not through a pointer",
          fibre_.patience());
    case Trap::kSignal: break;
  }
  if (trap.number == SIGABRT) return "aborted, as a failed assert does";
  if (trap.number == SIGILL || trap.number == SIGTRAP)
    return "trapped; a function that ends without returning its value does that";
  if (trap.number == SIGSEGV)
    return "crashed: it reads or writes " + stray_access(machine_.memory, trap.address);
  return fmt::format("crashed with signal {} ({})", trap.number, strsignal(trap.number));
}

}  // namespace cubesim
