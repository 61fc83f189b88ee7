#include "sim/stream/compiler_sync.h"

#include <deque>
#include <map>

#include "isa/ops/table.h"
#include "sim/stream/vector_order.h"

namespace cubesim {
namespace {

// Instructions count from 1, in program order.
using Tick = uint32_t;

class CompilerSync : public InstructionSource {
 public:
  CompilerSync(std::unique_ptr<InstructionSource> source, const CoreSpec& core)
      : source_(std::move(source)), core_(core) {}

  bool next(Issued& op) override {
    asked_source_ = !holds_one_;
    if (asked_source_) {
      if (!source_->next(op)) return false;
      ++now_;
      if (op.def->sync != Sync::kNone) {
        follow_sync(op.def->sync, op.flag);
      } else if (can_run(op)) {
        op.for_each_access([&](const TileUse& use) { follow_access(op, use); });
      }
      if (added_.empty()) return true;
      std::swap(op, held_);
      holds_one_ = true;
    }
    if (added_.empty()) {
      std::swap(op, held_);
      holds_one_ = false;
    } else {
      give_added(op);
    }
    return true;
  }

  void deliver(Scalar value) override { source_->deliver(value); }
  int64_t statements() const override { return source_->statements(); }
  std::optional<ScalarFault> fault() const override { return source_->fault(); }
  std::span<const FailedCheck> failed_checks() const override {
    return asked_source_ ? source_->failed_checks() : std::span<const FailedCheck>();
  }
  double progress() const override { return source_->progress(); }

 private:
  struct Added {
    const OpDef* def;
    FlagName flag;
  };
  using LastUses = PerPipe<EnumArray<Direction, Tick, 2>>;

  // The checks drop any other, and its bytes could be too many to walk.
  bool can_run(const Op& op) const {
    return std::ranges::all_of(op.operands, [&](const auto& operand) {
      const Tile& tile = operand.value.tile;
      return has_sane_fields(tile) && (tile.space != Space::kUb || tile.size() <= core_.capacity[Space::kUb]);
    });
  }

  void follow_sync(Sync sync, const FlagName& flag) {
    if (sync == Sync::kBarrier && flag.from == Pipe::kAll) {
      for (PerPipe<Tick>& ticks : known_) ticks.fill(now_);
    } else if (sync == Sync::kBarrier) {
      known_[flag.from][flag.from] = now_;
    } else if ((sync == Sync::kSetFlag || sync == Sync::kWaitFlag) && flag.id >= 0 && flag.id < kFlagIds) {
      const Tick set = std::exchange(raised_[flag.from][flag.to][flag.id], sync == Sync::kSetFlag ? now_ : 0);
      Tick& known = known_[flag.to][flag.from];
      if (sync == Sync::kWaitFlag) known = std::max(known, set);
    }
  }

  void follow_access(const Issued& op, const TileUse& use) {
    const Direction direction = direction_of(use);
    if (use.tile.space == Space::kGm) return follow_gm_access(op.pipe, direction, gm_[use.tile.argument]);
    if (use.tile.space != Space::kUb) return;
    const Footprint footprint = footprint_of(op, use.touched(), now_);
    PerPipe<Tick>& known = known_[op.pipe];
    for (const Pipe other : kEveryPipe) {
      if (!joins_scalar(other, op.pipe)) continue;
      const auto meets = [&](Direction theirs) {
        return ub_.newest(other, theirs, known[other], footprint) != nullptr;
      };
      if (meets(Direction::kWrite) || (use.writes() && meets(Direction::kRead))) add_flag(other, op.pipe);
    }
    if (op.pipe == Pipe::kVector && !core_.ordered_vector_pipe &&
        vector_dependency(ub_, known[Pipe::kVector], footprint, direction, core_) != nullptr) {
      added_.push_back({barrier_, {.from = Pipe::kVector}});
      known[Pipe::kVector] = now_ - 1;
    }
    ub_.add(op.pipe, direction, footprint);
  }

  // A compiler cannot tell the parts of one buffer in GM apart.
  void follow_gm_access(Pipe pipe, Direction direction, LastUses& uses) {
    for (const Pipe other : kEveryPipe) {
      if (!joins_scalar(other, pipe)) continue;
      const auto meets = [&](Direction theirs) { return uses[other][theirs] > known_[pipe][other]; };
      if (meets(Direction::kWrite) || (direction == Direction::kWrite && meets(Direction::kRead)))
        add_flag(other, pipe);
    }
    uses[pipe][direction] = now_;
  }

  static bool joins_scalar(Pipe one, Pipe other) {
    return (one == Pipe::kScalar) != (other == Pipe::kScalar);
  }

  // It takes the highest id that the kernel does not have up.
  void add_flag(Pipe from, Pipe to) {
    FlagName flag{.from = from, .to = to, .id = kFlagIds - 1};
    while (flag.id > 0 && raised_[from][to][flag.id] != 0) --flag.id;
    added_.insert(added_.end(), {{set_, flag}, {wait_, flag}});
    known_[to][from] = now_ - 1;
  }

  void give_added(Issued& op) {
    const auto [def, flag] = added_.front();
    added_.pop_front();
    op = held_;
    static_cast<Op&>(op) = {.def = def};
    op.attrs[Attr::kPipe] = Scalar(static_cast<int64_t>(flag.from));
    if (def != barrier_) {
      op.attrs[Attr::kTo] = Scalar(static_cast<int64_t>(flag.to));
      op.attrs[Attr::kId] = Scalar(flag.id);
    }
    op.pipe = def->pipe(op);
    complete(op);
  }

  std::unique_ptr<InstructionSource> source_;
  const CoreSpec& core_;
  const OpDef* barrier_ = op_named("barrier");
  const OpDef* set_ = op_named("set_flag");
  const OpDef* wait_ = op_named("wait_flag");

  Tick now_ = 0;
  History ub_;
  std::map<int32_t, LastUses> gm_;  // by argument
  PerPipe<PerPipe<Tick>> known_{};  // [pipe][other]: the work of `other` up to this tick is behind `pipe`
  PerPipe<PerPipe<std::array<Tick, kFlagIds>>> raised_{};  // [from][to][id]: the set that has no wait yet

  std::deque<Added> added_;  // what goes ahead of `held_`
  Issued held_;
  bool holds_one_ = false, asked_source_ = false;
};

}  // namespace

std::unique_ptr<InstructionSource> with_compiler_sync(std::unique_ptr<InstructionSource> source,
                                                      const CoreSpec& core) {
  return std::make_unique<CompilerSync>(std::move(source), core);
}

}  // namespace cubesim
