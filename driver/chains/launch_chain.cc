#include "driver/chains/launch_chain.h"

#include <deque>

#include "driver/chains/chain_report.h"
#include "driver/progress/progress.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

// Each launch counts its cycles from 0. This passes its events on in the time of the whole chain.
class InChainTime : public Listener {
 public:
  InChainTime(const std::vector<Listener*>& listeners, Cycles start) : listeners_(listeners), start_(start) {}

  void on(const Executed& event) override {
    Executed later = event;
    delay({&later.start.time, &later.end, &later.done});
    announce(later);
  }
  void on(const Waited& event) override {
    Waited later = event;
    delay({&later.since, &later.until});
    announce(later);
  }
  void on(const BlockEnded& event) override {
    BlockEnded later = event;
    delay({&later.start, &later.end.time});
    announce(later);
  }

 private:
  void delay(std::initializer_list<Cycles*> times) const {
    for (Cycles* time : times) *time += start_;
  }
  template <class Event>
  void announce(const Event& event) const {
    for (Listener* listener : listeners_) listener->on(event);
  }

  const std::vector<Listener*>& listeners_;
  Cycles start_;
};

class ChainRun {
 public:
  // Whatever can be refused is refused here, before the first launch runs.
  ChainRun(const BoundChain& chain, const Setup& setup, const LaunchOptions& options)
      : chain_(chain), setup_(setup), whole_{.cores = setup.cores, .listeners = options.listeners} {
    for (size_t i = 0; i < chain.steps().size(); ++i) {
      located(place_of(i), [&] { programs_.emplace_back(chain.steps()[i].call, setup.chip); });
      for (KernelSource* kernel : programs_.back().kernels()) whole_.kernels.push_back(kernel);
    }
  }

  Finished run(ArgumentMemory& memory, const ViewRequest& views) {
    Device device(setup_.chip, Device::size_for(whole_, setup_.chip));
    whole_.buffers = memory.place(device);
    Profiler totals(setup_, views, chain_.program(), whole_);
    if (setup_.warm_l2) warm_up(device);

    std::vector<Finished> launches;
    Cycles end;
    while (launches.size() < programs_.size() && (launches.empty() || !launches.back().hung)) {
      // As between a program's kernels: the report adds the first launch's cost, and the later ones are gaps.
      const size_t index = launches.size();
      const double gap_us = index == 0 ? 0 : setup_.launch_us({.kernels = programs_[index].kernels()});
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
    return finished;
  }

 private:
  std::string place_of(size_t step) const {
    return fmt::format("{}:{}", chain_.program().file, chain_.steps()[step].stated.line);
  }

  // Leaves L2 as an identical chain would.
  void warm_up(Device& device) const {
    for (const BoundChain::Step& step : chain_.steps()) {
      const InterpretedProgram program(step.call, setup_.chip);
      device.run(
          {.kernels = program.kernels(), .buffers = whole_.buffers, .cores = setup_.cores, .values = false, .sync = setup_.sync});
    }
  }

  Finished run_step(Device& device, size_t index, Cycles start) {
    const BoundChain::Step& step = chain_.steps()[index];
    InChainTime in_chain_time(whole_.listeners, start);
    const auto show = [&](double fraction) {
      progress_.show((static_cast<double>(index) + fraction) / static_cast<double>(programs_.size()));
    };
    Launch launch{.kernels = programs_[index].kernels(),
                  .buffers = whole_.buffers,
                  .cores = setup_.cores,
                  .values = setup_.values,
                  .threads = setup_.threads,
                  .listeners = {&in_chain_time},
                  .progress = show,
                  .follows_on = index > 0,
 .sync = setup_.sync};
    Profiler profiler(setup_, {}, step.program, launch);
    Finished finished = profiler.finish(device.run(launch), std::nullopt, Author::kUser);
    finished.report.set_start_cycle(start.count());
    settle_status(finished.report, setup_.strict);
    return finished;
  }

  const BoundChain& chain_;
  const Setup& setup_;
  std::deque<InterpretedProgram> programs_;
  Launch whole_;  // all the kernels, and those who listen to all of them; it never runs
  Progress progress_{"simulating"};
};

}  // namespace

Finished launch_chain(const BoundChain& chain, ArgumentMemory& memory, const Setup& setup,
                      const ViewRequest& views, const LaunchOptions& options) {
  return ChainRun(chain, setup, options).run(memory, views);
}

}  // namespace cubesim
