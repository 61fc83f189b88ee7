#include "sim/core/pipe_unit.h"

namespace cubesim {

PipeUnit::PipeUnit(const sc_core::sc_module_name& name, Scheduler& scheduler, const CoreId& core, Pipe pipe,
                   int depth)
    : sc_module(name), scheduler_(scheduler), core_(core), pipe_(pipe), queue_(depth) {
  SC_METHOD(wake);
  sensitive << due_;
  dont_initialize();
}

void PipeUnit::reset() {
  clock_ = {};
  tick_ = started_ = 0;
}

void PipeUnit::restart(const KernelRun& run, const Moment& when) {
  run_ = &run;
  queue_.clear(when);
  free_ = when;
  done_ = when;
}

void PipeUnit::wake() {
  asleep_ = false;
  scheduler_.woken(core_.index, pipe_);
}

Moment PipeUnit::begin(const Site& site, const Link::Transferring* transferring) const {
  if (!run_->launch.finds_critical_path) return {free_.time};
  return Link::begin(run_->links, free_, {site.place.line, pipe_, core_.is_vector()}, transferring,
                     {static_cast<int16_t>(core_.index), pipe_, started_});
}

void PipeUnit::occupy(const Site& site, const Cost& cost, const Transfer* transfer) {
  ++started_;
  const Link::Transferring transferring{cost.occupancy, transfer != nullptr ? transfer->held_up : HeldUp()};
  free_ = begin(site, transfer != nullptr ? &transferring : nullptr);
  free_.time += cost.occupancy;
  done_.no_earlier_than(free_ + cost.latency);
}

Signal PipeUnit::signal(const Site& site, Cycles delay, uint32_t tick) const {
  const Moment& last = free_.time > done_.time ? free_ : done_;
  Signal signal{
      .moment = last.signalled(delay), .clock = clock_, .site = &site, .pipe = pipe_, .core = core_.index};
  signal.clock.local[pipe_] = tick;
  return signal;
}

void PipeUnit::stall_until(const Signal& signal, const Site& site, Stall stall) {
  clock_.join(signal.clock);
  if (signal.moment.time <= free_.time) return;
  run_->announce(Waited{.core = core_,
                        .pipe = pipe_,
                        .site = site,
                        .since = free_.time,
                        .until = signal.moment.time,
                        .from_core = signal.core,
                        .from_pipe = signal.pipe,
                        .stall = stall,
                        .after = Link::cause_of(signal.moment)});
  free_ = signal.moment;
}

Pipes::Pipes(Scheduler& scheduler, const CoreId& core, int depth) {
  for (const Pipe pipe : kEveryPipe) {
    if (!has_pipe(core.kind(), pipe)) continue;
    bits_[pipe] = 1U << units_.size();
    units_.push_back(std::make_unique<PipeUnit>(name_of(pipe).c_str(), scheduler, core, pipe, depth));
    by_pipe_[pipe] = units_.back().get();
  }
}

}  // namespace cubesim
