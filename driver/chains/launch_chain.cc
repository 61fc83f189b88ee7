#include "driver/chains/launch_chain.h"

#include <deque>

#include "driver/chains/chain_report.h"
#include "driver/cxx/guarded_memory.h"
#include "driver/cxx/source_lines.h"
#include "driver/launch/series.h"
#include "driver/progress/progress.h"
#include "sim/compiled/compiled_kernel.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

// The kernels of one launch. They count their steps, so each run needs its own.
class StepKernels {
 public:
  // C++ needs its buffers to have been placed.
  StepKernels(const BoundChain::Step& step, const Chip& chip) {
    if (!step.code) {
      interpreted_.emplace(step.call, chip);
      return;
    }
    Survey survey{.traits = step.survey.traits, .uses = std::vector<BufferUse>(*step.call.buffer_count)};
    const std::vector<int32_t> positions = step.call.buffer_positions();
    for (size_t i = 0; i < positions.size(); ++i)
      survey.uses[positions[i]].written |= step.survey.uses[i].written;
    compiled_.emplace(step.code->machine(), arguments_.emplace(*step.code, step.call).kernel_call(), survey);
  }

  std::vector<KernelSource*> all() {
    return interpreted_ ? interpreted_->kernels() : std::vector<KernelSource*>{&*compiled_};
  }

 private:
  std::optional<InterpretedProgram> interpreted_;
  std::optional<CallArguments> arguments_;
  std::optional<CompiledKernel> compiled_;
};

class ChainRun {
 public:
  ChainRun(const BoundChain& chain, const Setup& setup, const LaunchOptions& options)
      : chain_(chain),
        setup_(setup),
        kept_(options.kept),
        whole_{.cores = setup.cores, .listeners = options.listeners} {}

  Finished run(ArgumentMemory& given, const ViewRequest& views) {
    Machine* machine = chain_.machine();
    std::optional<GuardedMemory> guarded;
    ArgumentMemory& memory = machine != nullptr ? guarded.emplace(*machine, given) : given;
    if (machine == nullptr) open_kernels();
    Device device(setup_.chip, machine != nullptr ? Device::Size{setup_.cores, true}
                                                  : Device::size_for(whole_, setup_.chip));
    whole_.buffers = memory.place(device);
    if (machine != nullptr) open_kernels();
    if (machine != nullptr && kept_ != nullptr) kept_->record_all();
    Profiler totals(setup_, views, chain_.program(), whole_);
    if (setup_.warm_l2) warm_up(device);

    std::vector<Finished> launches;
    Cycles end;
    while (launches.size() < programs_.size() && (launches.empty() || !launches.back().hung)) {
      // As between a program's kernels: the report adds the first launch's cost, and the later ones are gaps.
      const size_t index = launches.size();
      const double gap_us = index == 0 ? 0 : setup_.launch_us({.kernels = programs_[index].all()});
      const Cycles start = end + setup_.chip.cycles_in(gap_us);
      totals.begin_part(chain_.title(index), chain_.steps()[index].program.source, start);
      launches.push_back(located(place_of(index), [&] { return run_step(device, index, start); }));
      end = start + Cycles(launches.back().report.cycles());
      totals.end_part(end);
    }
    memory.write_back();
    Finished finished =
        totals.finish({.cycles = end, .finished = !launches.back().hung}, std::nullopt, Author::kUser);
    add_launches(chain_, std::move(launches), finished);
    if (machine != nullptr) add_sources(finished, *machine);
    return finished;
  }

 private:
  // Whatever can be refused is refused here, before the first launch runs.
  void open_kernels() {
    for (size_t i = 0; i < chain_.steps().size(); ++i) {
      located(place_of(i), [&] { programs_.emplace_back(chain_.steps()[i], setup_.chip); });
      for (KernelSource* kernel : programs_.back().all()) whole_.kernels.push_back(kernel);
    }
  }

  // Only C++ sees the files' constants, which come last.
  std::vector<Buffer> buffers_of(const BoundChain::Step& step) const {
    std::vector<Buffer> buffers = whole_.buffers;
    if (step.code) return buffers;
    buffers.resize(*step.call.buffer_count);
    for (Buffer& buffer : buffers) buffer.slack = {};
    return buffers;
  }

  std::string place_of(size_t step) const {
    return fmt::format("{}:{}", chain_.program().file, chain_.steps()[step].stated.line);
  }

  // Leaves L2 as an identical chain would.
  void warm_up(Device& device) const {
    for (const BoundChain::Step& step : chain_.steps()) {
      StepKernels kernels(step, setup_.chip);
      device.warm_up({.kernels = kernels.all(),
                      .buffers = buffers_of(step),
                      .cores = setup_.cores,
                      .values = false,
                      .sync = setup_.sync});
    }
  }

  Finished run_step(Device& device, size_t index, Cycles start) {
    const BoundChain::Step& step = chain_.steps()[index];
    InSeriesTime in_chain_time(whole_.listeners, start);
    const auto show = [&](double fraction) {
      progress_.show((static_cast<double>(index) + fraction) / static_cast<double>(programs_.size()));
    };
    Launch launch{.kernels = programs_[index].all(),
                  .buffers = buffers_of(step),
                  .cores = setup_.cores,
                  .values = setup_.values,
                  .threads = setup_.threads,
                  .listeners = {&in_chain_time},
                  .progress = show,
                  .follows_on = index > 0,
                  .sync = setup_.sync};
    if (kept_ != nullptr && step.code) kept_->record(launch);
    if (kept_ != nullptr && !step.code) kept_->keep(step.call, setup_.chip, launch);
    Profiler profiler(setup_, {}, step.program, launch);
    launch.in_time_order = whole_.in_time_order;
    Finished finished = profiler.finish(device.run(launch), std::nullopt, Author::kUser);
    if (step.code) name_source_lines(finished.report, *chain_.machine());
    finished.report.set_start_cycle(start.count());
    settle_status(finished.report, setup_.strict);
    return finished;
  }

  const BoundChain& chain_;
  const Setup& setup_;
  KeptLaunches* kept_;
  std::deque<StepKernels> programs_;
  Launch whole_;  // all the kernels, and those who listen to all of them; it never runs
  Progress progress_{"simulating"};
};

}  // namespace

Finished launch_chain(const BoundChain& chain, ArgumentMemory& memory, const Setup& setup,
                      const ViewRequest& views, const LaunchOptions& options) {
  return ChainRun(chain, setup, options).run(memory, views);
}

}  // namespace cubesim
