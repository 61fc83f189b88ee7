#include "driver/what_if/flag_proof.h"

#include <map>
#include <numeric>

namespace cubesim {
namespace {

// What each pipe knows to be finished, as a block's steps are taken in program order.
class Knowledge {
 public:
  struct Raised {
    WorkCounts finished;
    const Site* site;
  };

  // At the start of the step. The scalar unit issues it, so what that has waited for counts too.
  const WorkCounts& before(const SyncStep& step) {
    learn(known_[step.pipe], known_[Pipe::kScalar]);
    if (step.takes_flip != 0)
      learn(known_[step.pipe],
            flips_[step.pipe == Pipe::kCube ? Pipe::kFixpipe : Pipe::kCube][step.takes_flip]);
    return known_[step.pipe];
  }

  std::optional<Raised>& state_of(const FlagName& flag) { return flags_[flag.from][flag.to][flag.id]; }

  // False if the step finds its flag in the wrong state.
  bool take(const SyncStep& step) {
    WorkCounts& known = known_[step.pipe];
    if (step.is_work()) ++started_[step.pipe];
    if (step.flips) {
      // A fixpipe's flip says that L0C has been read, not that its store has landed.
      WorkCounts& finished = flips_[step.pipe][started_[step.pipe]] = known;
      if (step.pipe == Pipe::kCube) finished[step.pipe] = started_[step.pipe];
    }
    const bool holds_up_issue = step.is_work() && step.sync != Sync::kNone && step.pipe == Pipe::kScalar;
    if (step.sync == Sync::kBarrier && step.flag.from == Pipe::kAll) {
      known = started_;
    } else if (step.sync == Sync::kBarrier || holds_up_issue) {
      known[step.pipe] = started_[step.pipe];
    } else if (step.sync == Sync::kSetFlag) {
      if (state_of(step.flag)) return false;
      state_of(step.flag).emplace(Raised{known, step.site}).finished[step.pipe] = started_[step.pipe];
    } else if (step.sync == Sync::kWaitFlag) {
      const std::optional<Raised> raised = std::exchange(state_of(step.flag), std::nullopt);
      if (!raised) return false;
      learn(known, raised->finished);
    }
    return true;
  }

 private:
  static void learn(WorkCounts& known, const WorkCounts& news) {
    for (const Pipe pipe : kEveryPipe) known[pipe] = std::max(known[pipe], news[pipe]);
  }

  WorkCounts started_{};
  PerPipe<WorkCounts> known_{};
  PerPipe<std::map<uint32_t, WorkCounts>> flips_;  // of the unit flag
  PerPipe<PerPipe<std::array<std::optional<Raised>, kFlagIds>>> flags_;
};

// The steps' positions with a flag moved. Nothing unless the flag and its new neighbour take turns.
std::optional<std::vector<uint32_t>> order_after(const SyncTrace& trace, const SyncEdit& edit) {
  std::vector<uint32_t> order(trace.size());
  std::iota(order.begin(), order.end(), 0);
  if (edit.moved == nullptr) return order;
  const Site* opening = edit.moves_up ? edit.beside : edit.moved;
  const Site* closing = edit.moves_up ? edit.moved : edit.beside;
  auto open = order.end();
  for (auto position = order.begin(); position != order.end(); ++position) {
    const SyncStep& step = trace[*position];
    const bool is_open = open != order.end();
    // What follows a scalar read may depend on it.
    if (is_open && step.sync == Sync::kNone && step.pipe == Pipe::kScalar) return std::nullopt;
    if ((step.site == opening && is_open) || (step.site == closing && !is_open)) return std::nullopt;
    if (step.site == opening) open = position;
    if (step.site != closing) continue;
    if (edit.moves_up) {
      std::rotate(open + 1, position, position + 1);
    } else {
      std::rotate(open, open + 1, position);
    }
    open = order.end();
  }
  return open == order.end() ? std::optional(order) : std::nullopt;
}

}  // namespace

FlagProof::FlagProof(SyncTrace trace) : trace_(std::move(trace)) {
  Knowledge knowledge;
  for (SyncStep& step : trace_) {
    const WorkCounts& known = knowledge.before(step);
    for (const Pipe pipe : kEveryPipe) step.needs[pipe] = std::min(step.needs[pipe], known[pipe]);
    if (step.sync == Sync::kWaitFlag) {
      if (const auto& raised = knowledge.state_of(step.flag)) pairs_.emplace(raised->site, step.site);
    }
    in_program_order_ = in_program_order_ && knowledge.take(step);
  }
}

std::optional<Objection> FlagProof::object_to(const SyncEdit& edit) const {
  const std::optional<std::vector<uint32_t>> order = order_after(trace_, edit);
  if (!order) return Objection();
  Knowledge knowledge;
  for (const uint32_t position : *order) {
    const SyncStep& step = trace_[position];
    if (!step.is_work() && edit.removed.contains(step.site)) continue;
    const WorkCounts& known = knowledge.before(step);
    std::optional<Objection> objection;
    for (const Pipe pipe : kEveryPipe) {
      if (known[pipe] < step.needs[pipe] && !(objection && objection->reused))
        objection = Objection{step.reuses[pipe]};
    }
    if (objection) return objection;
    if (!knowledge.take(step)) return Objection();
  }
  return std::nullopt;
}

}  // namespace cubesim
