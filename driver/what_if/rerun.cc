#include "driver/what_if/rerun.h"

#include "base/interrupt.h"
#include "sim/device/spare_device.h"

namespace cubesim {
namespace {

// The kept launches as a rerun changes them.
class ChangedLaunches {
 public:
  ChangedLaunches(const KeptLaunches& kept, const Setup& setup, const Rerun& rerun)
      : rerun_(rerun), line_(setup.chip.timing.line()), launches_(kept.launches()) {
    for (const Launch& launch : launches_) {
      for (const Buffer& buffer : launch.buffers)
        end_of_memory_ = std::max(end_of_memory_, buffer.address + buffer.size + buffer.slack);
    }
    for (Launch& launch : launches_) {
      launch.cores = setup.cores;
      launch.values = false;
      launch.sync = rerun.exact_order ? FlaglessSync::kIdeal : setup.sync;
      launch.progress = [](double /*fraction*/) { poll_interrupt(); };
      rewrite(launch);
    }
  }

  const std::vector<Launch>& all() const { return launches_; }
  Bytes end_of_memory() const { return end_of_memory_; }

  // The launch as it is timed, rather than as it warms L2.
  Launch watched(Launch launch) {
    launch.listeners = rerun_.listeners;
    for (KernelSource*& kernel : launch.kernels) {
      if (rerun_.tap) kernel = stand_ins_.emplace_back(rerun_.tap(*kernel)).get();
    }
    return launch;
  }

 private:
  // It has grown, so it moves to the end of memory.
  void pad(Buffer& buffer, const Rewrite::Padding& padding) {
    buffer.size = padding.padded * ceil_div(buffer.size.count(), padding.pitch.count());
    const Bytes free(round_up(end_of_memory_.count(), line_.count()));
    buffer.address = moved_.try_emplace(buffer.address, free).first->second;
    buffer.bytes = nullptr;
    end_of_memory_ = std::max(end_of_memory_, buffer.address + buffer.size + buffer.slack);
  }

  void rewrite(Launch& launch) {
    Rewrite rewrite{.edit = rerun_.edit, .exact_order = rerun_.exact_order};
    for (int32_t i = 0; i < std::ssize(launch.buffers); ++i) {
      const auto padding = rerun_.padding.find(launch.buffers[i].name);
      if (padding == rerun_.padding.end()) continue;
      rewrite.padding[i] = padding->second;
      pad(launch.buffers[i], padding->second);
    }
    const bool edits = !rewrite.edit.removed.empty() || rewrite.edit.moved != nullptr;
    if (!edits && !rewrite.exact_order && rewrite.padding.empty()) return;
    for (KernelSource*& kernel : launch.kernels)
      kernel = stand_ins_.emplace_back(std::make_unique<RewrittenKernel>(*kernel, rewrite)).get();
  }

  const Rerun& rerun_;
  Bytes line_;
  std::vector<Launch> launches_;
  std::vector<std::unique_ptr<KernelSource>> stand_ins_;
  std::map<Bytes, Bytes> moved_;
  Bytes end_of_memory_;
};

Device::Size size_for_all(const std::vector<Launch>& launches, const Chip& chip) {
  Device::Size most{1, false};
  for (const Launch& launch : launches) {
    const Device::Size size = Device::size_for(launch, chip);
    most = {std::max(most.groups, size.groups), most.vector_cores || size.vector_cores};
  }
  return most;
}

bool is_broken(const Outcome& outcome) {
  return !outcome.finished || std::ranges::count(outcome.findings, Severity::kError, &Finding::severity) > 0;
}

}  // namespace

std::optional<double> time_again(const KeptLaunches& kept, const Setup& setup, const Rerun& rerun) {
  const Chip& chip = rerun.chip != nullptr ? *rerun.chip : setup.chip;
  ChangedLaunches launches(kept, setup, rerun);
  const SpareDevice spare(chip, size_for_all(launches.all(), chip));
  Device& device = spare.device();
  device.allocate(launches.end_of_memory());
  const bool warm = rerun.warm_l2 || setup.warm_l2;
  for (const Launch& launch : launches.all()) {
    if (warm && !kept.warms_each_alone()) device.warm_up(launch);
  }
  Cycles cycles;
  for (const Launch& launch : launches.all()) {
    if (warm && kept.warms_each_alone()) device.warm_up(launch);
    // As in the report, the first launch's cost comes on top, and the later ones are gaps.
    if (&launch != &launches.all().front()) cycles += chip.cycles_in(setup.launch_us(launch));
    const Outcome outcome = device.run(launches.watched(launch));
    if (is_broken(outcome)) return std::nullopt;
    cycles += outcome.cycles;
  }
  return chip.microseconds(cycles) + setup.launch_us(launches.all().front());
}

}  // namespace cubesim
