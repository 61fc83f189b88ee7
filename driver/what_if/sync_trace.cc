#include "driver/what_if/sync_trace.h"

#include <map>

#include "sim/stream/vector_order.h"

namespace cubesim {

class SyncTraces::Block : public InstructionSource {
 public:
  Block(std::unique_ptr<InstructionSource> original, const KernelInfo& kernel, SyncTraces& traces)
      : original_(std::move(original)), kernel_(kernel), traces_(traces) {}

  bool next(Issued& op) override {
    if (!original_->next(op)) {
      hand_in();
      return false;
    }
    if (traces_.complete() && (op.def->sync != Sync::kNone || !does_nothing(op))) add(op);
    return true;
  }
  void deliver(Scalar value) override { original_->deliver(value); }
  int64_t statements() const override { return original_->statements(); }
  std::optional<ScalarFault> fault() const override { return original_->fault(); }
  double progress() const override { return original_->progress(); }

 private:
  struct Needs {
    WorkCounts counts{};
    PerPipe<std::optional<Space>> reuses{};
  };

  void need_within_pipe(const Issued& op, const TileUse& use, const Footprint& footprint,
                        const History& history) {
    const Chip& chip = traces_.chip_;
    uint32_t& needed = needs_[op.pipe].counts[op.pipe];
    const Footprint* earlier = nullptr;
    if (op.pipe == Pipe::kVector && !chip.ordered_vector_pipe) {
      earlier = vector_dependency(history, needed, footprint, direction_of(use), chip);
    } else if (op.def->can_overtake != nullptr && op.def->can_overtake(op, use, chip)) {
      earlier = history.newest(op.pipe, Direction::kWrite, needed, footprint, footprint.tick);
    }
    if (earlier != nullptr) needed = earlier->tick;
  }

  void follow_accesses(const Issued& op) {
    Needs& needs = needs_[op.pipe];
    op.for_each_access([&](const TileUse& use) {
      const Footprint footprint = footprint_of(op, use.touched(), counts_[op.pipe]);
      const Space space = use.tile.space;
      History& history = space == Space::kGm ? gm_histories_[use.tile.argument] : histories_[space];
      history.for_each_conflict(
          op.pipe, direction_of(use), needs.counts, footprint,
          [&](Pipe pipe, Direction theirs, const Footprint& earlier) {
            if (space == Space::kL0c && op.on(Attr::kUnitFlag) && flips_[pipe].contains(earlier.tick)) {
              trace_.back().takes_flip = earlier.tick;
              return;
            }
            needs.counts[pipe] = earlier.tick;
            needs.reuses[pipe] = theirs == Direction::kRead ? std::optional(space) : std::nullopt;
          });
      need_within_pipe(op, use, footprint, history);
      history.add(op.pipe, direction_of(use), footprint);
    });
  }

  void add(const Issued& op) {
    --traces_.room_;
    SyncStep& step = trace_.emplace_back(SyncStep{op.site, op.def->sync, op.pipe, op.flag});
    if (step.is_work()) ++counts_[op.pipe];
    switch (step.sync) {
      case Sync::kNone:
        follow_accesses(op);
        step.needs = needs_[op.pipe].counts;
        step.reuses = needs_[op.pipe].reuses;
        step.flips = op.integer(Attr::kUnitFlag) == kUnitFlagFlip;
        if (step.flips) flips_[op.pipe].insert(counts_[op.pipe]);
        break;
      // Another core may rely on all that came before, and all that follows may rely on another core.
      case Sync::kCrossSet:
      case Sync::kReleaseToken: step.needs = counts_; break;
      case Sync::kCrossWait:
      case Sync::kGetToken:
        for (Needs& needs : needs_) needs.counts[op.pipe] = counts_[op.pipe];
        break;
      case Sync::kSetFlag:
      case Sync::kWaitFlag:
      case Sync::kBarrier:
        if (kernel_.reads_host_bytes && op.pipe == Pipe::kScalar) traces_.unjudged_.insert(op.site);
    }
  }

  void hand_in() {
    if (std::ranges::find(traces_.distinct_, trace_) == traces_.distinct_.end()) {
      traces_.distinct_.push_back(std::move(trace_));
    } else if (traces_.complete()) {
      traces_.room_ += std::ssize(trace_);
    }
  }

  std::unique_ptr<InstructionSource> original_;
  const KernelInfo& kernel_;
  SyncTraces& traces_;
  SyncTrace trace_;
  WorkCounts counts_{};
  PerPipe<Needs> needs_;  // of each pipe's instructions so far
  PerSpace<History> histories_;
  std::map<int32_t, History> gm_histories_;
  PerPipe<std::set<uint32_t>> flips_;
};

class SyncTraces::Kernel : public KernelSource {
 public:
  Kernel(KernelSource& original, SyncTraces& traces) : original_(original), traces_(traces) {}

  const KernelInfo& info() const override { return original_.info(); }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override {
    if (info().infers_order(block.kind)) return original_.open(block);
    return std::make_unique<Block>(original_.open(block), info(), traces_);
  }

 private:
  KernelSource& original_;
  SyncTraces& traces_;
};

std::unique_ptr<KernelSource> SyncTraces::tap(KernelSource& kernel) {
  return std::make_unique<Kernel>(kernel, *this);
}

}  // namespace cubesim
