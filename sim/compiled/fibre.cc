#include "sim/compiled/fibre.h"

#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <utility>
#include <vector>

#include "sim/compiled/processor.h"

namespace cubesim {
namespace {

const Bytes kStackGuard = affordable(mebibytes(64));
constexpr Bytes kSignalStack = kibibytes(256);
constexpr int kTicksPerSecond = 10;
constexpr int kTick = SIGXCPU;

thread_local Fibre* running = nullptr;
bool catching = false;
pid_t ticking_process = 0;
std::array<uintptr_t, 16> divisions;
size_t division_count = 0;

// A launch may have thousands of short blocks.
std::vector<GuardedPages>& spare_stacks() {
  static std::vector<GuardedPages> stacks;
  return stacks;
}

GuardedPages take_stack(Bytes size) {
  std::vector<GuardedPages>& spare = spare_stacks();
  if (spare.empty() || spare.back().size() != size) return {size, kStackGuard};
  GuardedPages stack = std::move(spare.back());
  spare.pop_back();
  return stack;
}

[[noreturn]] void leave(int status) {
  std::fflush(stdout);
  _exit(status);
}

void start_ticking() {
  ticking_process = getpid();
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTick;
  event._sigev_un._tid = gettid();
  const timespec period{0, 1'000'000'000 / kTicksPerSecond};
  const itimerspec schedule{period, period};
  timer_t timer{};
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) timer_settime(timer, 0, &schedule, nullptr);
}

void note_division(uintptr_t address) {
  if (division_count < divisions.size() && std::ranges::count(Fibre::divisions_by_zero(), address) == 0)
    divisions[division_count++] = address;
}

// The C library may hold a lock, such as malloc's.
bool is_in_c_library(uintptr_t address) {
  dl_find_object library{};
  dl_find_object found{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 &&
         _dl_find_object(reinterpret_cast<void*>(&gettid), &library) == 0 &&
         found.dlfo_link_map == library.dlfo_link_map;
}

}  // namespace

Fibre::Fibre(std::function<void()> body, Bytes stack, double patience)
    : body_(std::move(body)), stack_(take_stack(stack)), patience_(patience) {
  if (!std::exchange(catching, true)) catch_traps();
  if (ticking_process == 0) start_ticking();
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_.data(), .ss_size = static_cast<size_t>(stack.count())};
  makecontext(&own_, start, 0);
}

Fibre::~Fibre() { spare_stacks().push_back(std::move(stack_)); }

Fibre* Fibre::current() { return running; }
void Fibre::after_fork() { ticking_process = 0; }
std::span<const uintptr_t> Fibre::divisions_by_zero() { return {divisions.data(), division_count}; }

void Fibre::catch_traps() {
  static const GuardedPages kPages(kSignalStack, kibibytes(64));
  const stack_t stack{.ss_sp = kPages.data(), .ss_size = static_cast<size_t>(kSignalStack.count())};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, kTick})
    sigaction(signal, &action, nullptr);
  // A library may still call the real exit, whose older handlers belong to the parent process.
  on_exit([](int status, void* /*unused*/) { leave(status); }, nullptr);
  // Its first call loads a library, which a signal handler must not.
  void* unused = nullptr;
  backtrace(&unused, 1);
}

void Fibre::start() {
  Fibre& fibre = *running;
  try {
    fibre.body_();
  } catch (const std::exception& error) {
    fibre.exception_text_ = error.what();
    fibre.trap_ = {Trap::kException};
  } catch (...) {
    fibre.trap_ = {Trap::kException};
  }
  fibre.abandon();
}

void Fibre::resume() {
  ticks_ = 0;
  running = this;
  swapcontext(&resumer_, &own_);
}

void Fibre::suspend() {
  running = nullptr;
  swapcontext(&own_, &resumer_);
}

void Fibre::abandon() {
  // A process that the code itself forked must not go on as a second simulator.
  if (getpid() != ticking_process) leave(trap_ ? trap_->number : 0);
  ended_ = true;
  running = nullptr;
  setcontext(&resumer_);
  __builtin_unreachable();
}

void Fibre::walk(const void* frame, Frames& frames) const {
  const auto* record = static_cast<const uintptr_t*>(frame);
  const auto top = reinterpret_cast<uintptr_t>(stack_.data() + stack_.size().count());
  for (frames.count = 0; frames.count < frames.addresses.size();) {
    frames.addresses[frames.count++] = record[1] - 1;
    if (record[0] <= reinterpret_cast<uintptr_t>(record) || record[0] > top - 2 * sizeof(uintptr_t)) return;
    record = reinterpret_cast<const uintptr_t*>(record[0]);  // NOLINT(performance-no-int-to-ptr)
  }
}

// The C library keeps no frame pointers, so this goes by the unwinding tables.
void Fibre::end_with(Trap trap, uintptr_t exact_address) {
  std::array<void*, std::tuple_size_v<decltype(Frames::addresses)>> found{};
  for (void* frame : std::span(found).first(backtrace(found.data(), found.size()))) {
    const auto address = reinterpret_cast<uintptr_t>(frame);
    trap.frames.addresses[trap.frames.count++] = address == exact_address ? address : address - 1;
  }
  trap_ = trap;
  abandon();
}

void Fibre::on_signal(int signal, siginfo_t* details, void* context) {
  Fibre* fibre = running;
  ucontext_t& state = *static_cast<ucontext_t*>(context);
  const uintptr_t instruction = instruction_address(state);
  if (signal == kTick) {
    if (fibre == nullptr) return;
    fibre->ticks_ = fibre->ticks_ + 1;
    const double overdue = static_cast<double>(fibre->ticks_ - 1) / kTicksPerSecond - fibre->patience_;
    if (overdue >= (is_in_c_library(instruction) ? 2 : 0)) fibre->end_with({Trap::kEndless}, instruction);
    return;
  }
  if (fibre == nullptr) {
    std::signal(signal, SIG_DFL);
    raise(signal);
    return;
  }
  if (signal == SIGFPE && details->si_code == FPE_INTDIV && step_over_division(state))
    return note_division(instruction);
  const auto address = reinterpret_cast<uintptr_t>(details->si_addr);
  const auto bottom = reinterpret_cast<uintptr_t>(fibre->stack_.data());
  const bool overflow = signal == SIGSEGV && address < bottom && address + kStackGuard.count() >= bottom;
  fibre->end_with({overflow ? Trap::kStackOverflow : Trap::kSignal, signal, address}, instruction);
}

void Fibre::exit(int status) {
  if (running == nullptr) leave(status);
  running->end_with({Trap::kExit, status}, 0);
}

}  // namespace cubesim
