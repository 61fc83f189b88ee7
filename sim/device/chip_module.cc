#include "sim/device/chip_module.h"

#include "base/error.h"

namespace cubesim {
namespace {

constexpr int64_t kWakesPerProgressReport = 2048;

}  // namespace

ChipModule::ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int groups,
                       bool with_vector_cores, MemoryTarget* outside)
    : sc_module(name),
      chip_(chip),
      time_(chip.clock_mhz),
      own_memory_(outside == nullptr ? std::make_unique<MemorySystem>("memory", chip, time_) : nullptr),
      memory_(outside == nullptr ? *own_memory_ : *outside) {
  for (int group = 0; group < groups; ++group) {
    for (int vector = -1; vector < chip.vectors_per_core; ++vector) {
      const CoreId id{.index = static_cast<int>(cores_.size()), .group = group, .vector = vector};
      cores_.emplace_back();
      if (id.is_vector() && !with_vector_cores) continue;
      const std::string core_name =
          id.is_vector() ? fmt::format("vector{}_{}", group, vector) : fmt::format("cube{}", group);
      Scheduler& scheduler = *this;
      cores_.back() = std::make_unique<Core>(core_name.c_str(), scheduler, chip, id, time_);
      cores_.back()->memory().bind(memory_.cores);
    }
  }
}

void ChipModule::reset() {
  memory_.empty_l2();
  for (const auto& core : cores_) {
    if (core) core->reset();
  }
}

void ChipModule::start(const Launch& launch, Bytes end_of_memory) {
  launch_ = launch;
  time_.begin_launch();
  now_ = {};
  end_ = {};
  findings_ = {};
  if (launch.follows_on) {
    undefined_.origins.begin_next_launch();
  } else {
    undefined_ = {};
  }
  failure_ = nullptr;
  deadlocked_ = false;
  kernels_begun_ = 0;
  memory_.begin_launch(end_of_memory);
  effects_.reset();
  if (launch.values) {
    std::vector<uint8_t*> bytes;
    std::ranges::transform(launch.buffers, std::back_inserter(bytes), &Buffer::bytes);
    effects_.emplace(chip_, launch.groups_on(chip_), std::move(bytes), launch.threads);
    if (launch.hazards_only) effects_->discard_effects();
  }
  settle();
}

void ChipModule::move_bytes(Bytes address, std::span<uint8_t> bytes) {
  for (size_t i = 0; i < launch_->buffers.size(); ++i) {
    Buffer& buffer = launch_->buffers[i];
    const int64_t offset = (buffer.address - address).count();
    if (offset < 0 || offset >= std::ssize(bytes)) continue;
    buffer.bytes = bytes.data() + offset;
    if (effects_) effects_->move_argument(i, buffer.bytes);
  }
}

Outcome ChipModule::outcome() {
  effects_.reset();
  if (failure_) std::rethrow_exception(failure_);
  undefined_.origins.report_unstored(findings_);
  return {end_.time, findings_.sorted(), !deadlocked_, findings_.kinds_let_pass(),
          launch_->finds_critical_path ? Link::path_to(end_) : CriticalPath()};
}

void ChipModule::refuse_if_too_late(Cycles time) const {
  if (time >= time_.last()) fail("the run lasts longer than SystemC can count; check the chip's rates");
}

void ChipModule::notify_at(sc_core::sc_event& event, Cycles time) {
  refuse_if_too_late(time);
  ++sleepers_;
  event.notify(time_.length_of(std::max(time - now_, Cycles())));
}

void ChipModule::woken(int core, Pipe pipe) {
  --sleepers_;
  // An exception must not pass through the SystemC kernel.
  try {
    if (!failure_) {
      now_ = time_.now();
      refuse_if_too_late(now_);
      cores_[core]->resume(pipe);
      if (launch_->progress && ++wakes_ % kWakesPerProgressReport == 0) launch_->progress(progress());
      settle();
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  // A failed run ends once no wake-up is left that could disturb the next.
  if (failure_ && sleepers_ == 0) finished_.notify(sc_core::SC_ZERO_TIME);
}

void ChipModule::signal_core(int core) {
  if (cores_[core]) cores_[core]->signal();
}

double ChipModule::progress() const {
  const Core& first = *cores_[run_->info.has_cube_code ? 0 : 1];
  return (static_cast<double>(kernels_begun_ - 1) + first.progress()) /
         static_cast<double>(launch_->kernels.size());
}

// Once no pipe is due to wake, the kernel has either ended or hung.
void ChipModule::settle() {
  while (sleepers_ == 0) {
    if (kernels_begun_ > 0) end_kernel();
    if (deadlocked_ || kernels_begun_ == launch_->kernels.size())
      return finished_.notify(time_.length_of(std::max(end_.time - now_, Cycles())));
    begin_kernel();
  }
}

void ChipModule::begin_kernel() {
  KernelSource& kernel = *launch_->kernels[kernels_begun_];
  // The report adds the first launch's cost; the later ones are gaps inside the run.
  if (kernels_begun_++ > 0) {
    const int cores = Launch{.kernels = {&kernel}, .cores = launch_->cores}.groups_on(chip_);
    end_ = Link::begin(links_, end_, {.doing = Doing::kLaunch}) +
           chip_.cycles_in(chip_.timing.launch_us_of({.mixed = kernel.info().is_mixed(), .cores = cores}));
  }
  EffectLogs* effects = effects_ ? &*effects_ : nullptr;
  Checker& checker = checker_.emplace(CheckContext{chip_, launch_->buffers, kernel.info(), findings_},
                                      launch_->resident_blocks(kernel.info(), chip_), undefined_, effects);
  KernelRun& run = run_.emplace(chip_, *launch_, kernel, checker, effects, links_);
  for (const auto& core : cores_) {
    if (core) core->start(run, end_);
  }
}

void ChipModule::end_kernel() {
  for (const auto& core : cores_) {
    if (!core) continue;
    deadlocked_ |= !core->idle();
    end_.no_earlier_than(core->stop());
  }
  if (effects_ && kernels_begun_ == launch_->kernels.size()) {
    effects_->finish();
  } else if (effects_) {
    effects_->drain();
  }
  if (!deadlocked_) run_->cross_flags.report_leftovers();
}

}  // namespace cubesim
