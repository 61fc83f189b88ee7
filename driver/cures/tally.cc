#include "driver/cures/tally.h"

#include <algorithm>

namespace cubesim::cures {
namespace {

// Follows the cores of one block.
class BlockWalk {
 public:
  BlockWalk(Tally& tally, const Launch& launch, const Chip& chip, size_t kernel, int64_t block)
      : tally_(tally),
        launch_(launch),
        kernel_(kernel),
        block_(block),
        surpluses_(1 + (launch.kernels[kernel]->info().per_vector_core ? 1 : chip.vectors_per_core)) {}

  // For each core of the block, the cube core first, its counters' sets less their waits.
  using Surpluses = std::vector<std::map<int, int64_t>>;

  Surpluses walk() {
    for (size_t core = 0; core < surpluses_.size(); ++core) walk_core(static_cast<int>(core));
    return std::move(surpluses_);
  }

 private:
  struct Raised {
    Ids seen, up;
  };

  void walk_core(int core) {
    const Section section{kernel_, core == 0 ? CoreKind::kCube : CoreKind::kVector};
    KernelSource& kernel = *launch_.kernels[kernel_];
    if (!kernel.info().runs_on(section.kind)) return;
    const auto source = kernel.open({section.kind, block_, std::max(core - 1, 0)});
    std::map<Channel, Raised> flags;
    for (Issued op; source->next(op);) {
      note_line(op, section);
      if (op.def->read != nullptr) source->deliver(value_read(op));
      if (!has_id(op)) continue;
      const Sync sync = op.def->sync;
      const Channel channel{section, op.flag.from, op.flag.to};
      if (sync == Sync::kSetFlag || sync == Sync::kWaitFlag) note_flag(op, channel, flags[channel]);
      if (sync == Sync::kCrossWait) --surpluses_[core][op.flag.id];
      if (sync == Sync::kCrossSet) note_cross_set(core, op.word<Scope>(Attr::kScope), op.flag.id);
    }
    for (const auto& [channel, raised] : flags) tally_.channels[channel].undrained |= raised.up;
    tally_.statements += source->statements();
  }

  static bool has_id(const Op& op) { return op.flag.id >= 0 && op.flag.id < static_cast<int>(Ids().size()); }

  void note_line(const Issued& op, const Section& section) {
    const auto [entry, is_new] = tally_.lines.try_emplace(op.line());
    LineUse& line = entry->second;
    // A .pto operation may stand for several instructions. It then counts as the one that moves data.
    if (!is_new && line.sync == Sync::kNone && op.def->sync != Sync::kNone) return;
    line.section = section;
    line.pipe = op.pipe;
    line.sync = op.def->sync;
    line.channel = {section, op.flag.from, op.flag.to};
    if (line.sync == Sync::kCrossSet) line.scope = op.word<Scope>(Attr::kScope);
    if (line.sync != Sync::kNone && has_id(op)) line.ids.set(op.flag.id);
    for (const auto& [role, use] : op.operands) {
      const Tile& tile = use.tile;
      if (tile.space != Space::kGm) {
        line.writes_other_core |=
            use.writes() && (tile.space == Space::kUb) != (section.kind == CoreKind::kVector);
      } else if (has_sane_fields(tile)) {
        line.writes_gm |= use.writes();
        line.reads_gm |= !use.writes();
        tally_.gm_bytes += std::min(tile.size(), launch_.buffers[tile.argument].size);
      }
    }
  }

  Scalar value_read(const Op& op) const {
    const Tile& tile = op.a();
    if (tile.space != Space::kGm) return {};
    const Buffer& buffer = launch_.buffers[tile.argument];
    const bool inside =
        has_sane_fields(tile) && !tile.empty() && Bytes(Geometry(tile).end_byte()) <= buffer.size;
    return inside ? op.def->read(op, buffer.bytes) : Scalar();
  }

  void note_flag(const Op& op, const Channel& channel, Raised& raised) {
    ChannelUse& use = tally_.channels[channel];
    const bool sets = op.def->sync == Sync::kSetFlag;
    const int id = op.flag.id;
    if (!raised.seen[id] && !sets) use.unprimed.set(id);
    if (raised.seen[id] && raised.up[id] == sets) use.stutters.set(id);
    use.used.set(id);
    raised.seen.set(id);
    raised.up[id] = sets;
  }

  void note_cross_set(int core, Scope scope, int id) {
    const auto ids = static_cast<int>(kCrossFlagIds);
    if (scope == Scope::kAll || scope == Scope::kPair) {
      ++surpluses_[core][id];
    } else if (core > 0) {
      // The cube core's counter rises once when all its vector cores have set it.
      if (scope == Scope::kOne || core == 1) ++surpluses_[0][id + ids * (core - 1)];
    } else {
      for (int vector = 0; vector + 1 < std::ssize(surpluses_); ++vector) {
        if (scope == Scope::kGroup || vector == id / ids) ++surpluses_[1 + vector][id % ids];
      }
    }
  }

  Tally& tally_;
  const Launch& launch_;
  size_t kernel_;
  int64_t block_;
  Surpluses surpluses_;
};

}  // namespace

ChannelUse Tally::use_of(const Channel& channel) const {
  const auto found = channels.find(channel);
  return found == channels.end() ? ChannelUse() : found->second;
}

size_t Tally::broken_flags() const {
  size_t count = 0;
  for (const auto& [channel, use] : channels) count += use.broken().count();
  for (const auto& [counter, surplus] : counters) count += surplus.broken() ? 1 : 0;
  return count;
}

Tally tally_of(const Launch& launch, const Chip& chip) {
  Tally tally;
  for (size_t kernel = 0; kernel < launch.kernels.size(); ++kernel) {
    for (int64_t block = 0; block < launch.kernels[kernel]->info().blocks; ++block) {
      const BlockWalk::Surpluses cores = BlockWalk(tally, launch, chip, kernel, block).walk();
      for (size_t core = 0; core < cores.size(); ++core) {
        for (const auto& [id, count] : cores[core]) {
          Surplus& surplus = tally.counters[{{kernel, core == 0 ? CoreKind::kCube : CoreKind::kVector}, id}];
          surplus = {std::min(surplus.least, count), std::max(surplus.most, count)};
        }
      }
    }
  }
  return tally;
}

}  // namespace cubesim::cures
