#include "sim/chip_module.h"

#include "base/error.h"
#include "base/text.h"
#include "sim/core/core.h"

namespace cubesim {
namespace {

constexpr int64_t kWakesPerProgressReport = 2048;

}  // namespace

class ChipModule::Parts : public Scheduler {
 public:
  Parts(const Chip& chip, int groups, bool with_vector_cores)
      : chip_(chip),
        period_(std::max(sc_core::sc_time(1000 / chip.clock_mhz, sc_core::SC_NS),
                         sc_core::sc_get_time_resolution())),
        memory_("memory", period_) {
    for (int group = 0; group < groups; ++group) {
      for (int vector = -1; vector < chip.vectors_per_core; ++vector) {
        const CoreId id{static_cast<int>(cores_.size()), group, vector};
        cores_.emplace_back();
        if (id.is_vector() && !with_vector_cores) continue;
        const std::string name =
            id.is_vector() ? fmt::format("vector{}_{}", group, vector) : fmt::format("cube{}", group);
        cores_.back() = std::make_unique<Core>(name.c_str(), *this, chip, id);
        cores_.back()->memory.bind(memory_.cores);
      }
    }
  }

  void start(const Launch& launch, bool keep_l2) {
    launch_ = &launch;
    origin_ = sc_core::sc_time_stamp();
    now_ = {};
    end_ = {};
    findings_ = {};
    budget_ = {launch.max_steps};
    failure_ = nullptr;
    deadlocked_ = false;
    next_kernel_ = 0;
    codes_.clear();
    for (const Kernel& kernel : launch.program->kernels)
      codes_.push_back({compile(kernel.cube, chip_, launch), compile(kernel.vector, chip_, launch)});
    bind_memory(keep_l2);
    settle();
  }

  Outcome outcome() {
    effects_.reset();
    if (failure_) std::rethrow_exception(failure_);
    return {end_.time, findings_.sorted(), !deadlocked_};
  }

  Cycles now() const override { return now_; }

  void notify_at(sc_core::sc_event& event, Cycles time) override {
    ++sleepers_;
    const double room = 0x1p62 / static_cast<double>(period_.value());
    if (time.real() > room) fail("the run lasts longer than SystemC can count; check the chip's rates");
    event.notify(sc_core::sc_time::from_value(period_.value() * std::max(time - now_, Cycles()).count()));
  }

  void woken(int core, Pipe pipe) override {
    --sleepers_;
    if (failure_) return;
    // An exception must not pass through the SystemC kernel.
    try {
      now_ = Cycles(
          static_cast<int64_t>((sc_core::sc_time_stamp().value() - origin_.value()) / period_.value()));
      cores_[core]->resume(pipe);
      if (launch_->progress && ++wakes_ % kWakesPerProgressReport == 0) {
        launch_->progress(
            (static_cast<double>(next_kernel_ - 1) + cores_[run_->kernel.cube.empty() ? 1 : 0]->progress()) /
            static_cast<double>(codes_.size()));
      }
      settle();
    } catch (...) {
      failure_ = std::current_exception();
      finished.notify(sc_core::SC_ZERO_TIME);
    }
  }

  void signal_core(int core) override {
    if (cores_[core]) cores_[core]->signal();
  }

  sc_core::sc_event finished;

 private:
  void bind_memory(bool keep_l2) {
    const Program& program = *launch_->program;
    const std::vector<ArgumentUse> uses = argument_uses(program);
    std::vector<Bytes> sizes;
    std::vector<uint8_t*> addresses;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (!launch_->values && uses[i].written && uses[i].read_as_scalar) {
        fail(
            "{}: the timing depends on values that the program writes to '{}', so it cannot run timing-only "
            "or with a warm L2; "
            "drop that option",
            program.file, program.arguments[i].name);
      }
      sizes.push_back(launch_->arguments[i].size);
      addresses.push_back(
          launch_->values && !program.arguments[i].is_scalar ? launch_->memory->bytes(i).data() : nullptr);
    }
    keep_l2 ? memory_.start_warm() : memory_.start_cold(chip_, sizes);
    effects_.reset();
    if (launch_->values)
      effects_.emplace(chip_, launch_->groups_on(chip_), std::move(addresses), launch_->threads);
  }

  // Once no pipe is due to wake, the kernel has either ended or hung.
  void settle() {
    while (sleepers_ == 0) {
      if (next_kernel_ > 0) end_kernel();
      if (deadlocked_ || next_kernel_ == codes_.size())
        return finished.notify(period_ * std::max(end_.time - now_, Cycles()).real());
      begin_kernel();
    }
  }

  void begin_kernel() {
    const size_t index = next_kernel_++;
    const Kernel& kernel = launch_->program->kernels[index];
    const int64_t blocks = launch_->blocks_of(kernel);
    const auto groups = static_cast<int>(std::min<int64_t>(blocks, launch_->groups_on(chip_)));
    // NOLINTNEXTLINE(modernize-make-unique): an aggregate
    run_.reset(new KernelRun{chip_, *launch_, kernel, codes_[index][0], codes_[index][1], blocks, groups,
                             findings_, budget_, effects_ ? &*effects_ : nullptr});
    // The report adds the first launch's cost; the later ones are gaps inside the run.
    if (index > 0) end_.time += whole_cycles(chip_.timing.launch_us * chip_.clock_mhz);
    for (const auto& core : cores_) {
      if (core) core->start(*run_, end_);
    }
  }

  void end_kernel() {
    for (const auto& core : cores_) {
      if (!core) continue;
      if (!core->idle()) core->report_deadlock();
      deadlocked_ |= !core->idle();
      end_.no_earlier_than(core->end());
    }
    if (!effects_) return;
    effects_->drain();
    if (!deadlocked_) run_->cross_flags.report_leftovers(findings_);
  }

  const Chip& chip_;
  sc_core::sc_time period_, origin_;
  MemorySystem memory_;
  std::vector<std::unique_ptr<Core>> cores_;

  const Launch* launch_ = nullptr;
  std::vector<std::array<Code, 2>> codes_;
  std::optional<EffectLogs> effects_;
  std::unique_ptr<KernelRun> run_;
  Findings findings_;
  StepBudget budget_{0};
  size_t next_kernel_ = 0;
  int64_t sleepers_ = 0, wakes_ = 0;
  Cycles now_;
  Moment end_;
  bool deadlocked_ = false;
  std::exception_ptr failure_;
};

ChipModule::ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int groups,
                       bool with_vector_cores)
    : sc_module(name), parts_(std::make_unique<Parts>(chip, groups, with_vector_cores)) {}

ChipModule::~ChipModule() = default;

void ChipModule::start(const Launch& launch, bool keep_l2) { parts_->start(launch, keep_l2); }
const sc_core::sc_event& ChipModule::finished() const { return parts_->finished; }
Outcome ChipModule::outcome() { return parts_->outcome(); }

}  // namespace cubesim
