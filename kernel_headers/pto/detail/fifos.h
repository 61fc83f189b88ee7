// TPipe: a FIFO between a block's cube core and its vector cores, made of transfers and cross-core flags.
//
// Entries go through a ring in GM, or on A5 straight into the consumer's UB or L1.
#pragma once

#include "pto/detail/events.h"
#include "pto/detail/fixpipe.h"

namespace pto {

enum Direction : uint8_t { DIR_C2V = 1, DIR_V2C, DIR_BOTH, DIR_C2V_GM = 5, DIR_V2C_GM, DIR_BOTH_GM };
enum class TileSplitAxis : uint8_t { TILE_NO_SPLIT, TILE_UP_DOWN, TILE_LEFT_RIGHT };

namespace lowering {

// One direction of a FIFO, as one core sees it. Its flags are `ready`, and the one after it for freed slots.
struct Ring {
  int64_t slots = 0, slot_bytes = 0;  // no slots, if the FIFO does not go this way
  int64_t local_slots = 0;
  int64_t in_gm = 0, in_consumer = 0;  // where the slots start
  bool through_gm = true;
  int64_t ready = 0;
  int64_t passed = 0, freed = 0;  // the entries that this core has pushed or popped, and has given back
  bool is_split = true;

  // Freed slots are signalled this many at a time.
  int64_t credit() const { return slots <= 2 ? slots : slots / 2; }
  int64_t gm_slot() const { return in_gm + passed % slots * slot_bytes; }
  int64_t local_slot() const {
    return in_consumer + passed % (through_gm ? local_slots : slots) * slot_bytes;
  }

  // On A5 the cube core has a flag for each vector core, 16 ids apart.
  int64_t peers() const { return kOnA5 && cxx::kOnCube && is_split ? 2 : 1; }
  void set(pipe_t pipe, int64_t flag) const {
    for (int64_t peer = 0; peer < peers(); ++peer)
      issue("cross_set", {{"pipe", pipe}, {"id", flag + 16 * peer}, {"scope", kOnA5 ? "one" : "group"}});
  }
  void wait(pipe_t pipe, int64_t flag, const char* purpose) const {
    for (int64_t peer = 0; peer < peers(); ++peer) {
      issue("cross_wait", {{"id", flag + 16 * peer},
                           {purpose, passed},
                           when(kOnA5, {"pipe", pipe}),
                           when(kOnA5, {"scope", "one"})});
    }
  }

  static constexpr pipe_t kStoringPipe = cxx::kOnCube ? PIPE_FIX : PIPE_MTE3;
  static constexpr pipe_t kUsingPipe = cxx::kOnCube ? PIPE_MTE1 : PIPE_V;

  void await_room() const {
    if (passed >= slots && passed % credit() == 0) wait(kStoringPipe, ready + 1, "room");
  }
  void announce_entry() { set(kStoringPipe, ready); }
  void take_last_credits() const {
    if (slots == 0) return;
    const int64_t taken = larger((passed - 1) / credit() - (slots - 1) / credit(), 0);
    for (int64_t given = taken; given < passed / credit(); ++given) wait(kStoringPipe, ready + 1, "room");
  }
  void await_entry() const { wait(through_gm ? PIPE_MTE2 : kUsingPipe, ready, "entry"); }
  void free_slot() {
    if (++freed % credit() == 0) set(through_gm ? PIPE_MTE2 : kUsingPipe, ready + 1);
  }

  void expect_room(int64_t rows, int64_t cols, Type type) const {
    check(rows * cols * bits_of(type) <= slot_bytes * 8, Severity::kWarning, "bounds",
          "This entry, of %ldx%ld, is larger than its slot of %ld bytes. Raise the TPipe's SlotSize.", rows,
          cols, slot_bytes);
  }

  // An entry in GM is row-major and packed. A vector core has its own half of it.
  Operand entry_in_gm(const Handle& tile, TileSplitAxis split) const {
    const bool by_rows = cxx::kOnVector && split == TileSplitAxis::TILE_UP_DOWN;
    const bool by_cols = cxx::kOnVector && split == TileSplitAxis::TILE_LEFT_RIGHT;
    const int64_t pitch = tile.cols * (by_cols ? 2 : 1);
    expect_room(tile.rows * (by_rows ? 2 : 1), pitch, tile.box.type);
    const int64_t skipped = get_subblockid() * (by_rows ? tile.rows * tile.cols : (by_cols ? tile.cols : 0));
    const int64_t start = gm_slot() + skipped * bits_of(tile.box.type) / 8;
    return {Space::kGm, tile.box.type, cxx::Layout::kNd, start, tile.rows, tile.cols, 0, 0, pitch};
  }
};

// A slot in UB has the sums' box, halved by the split.
inline void push_sums(const Ring& ring, const Handle& sums, TileSplitAxis split, STPhase phase) {
  const Epilogue epilogue{{}, {}, phase, {}, {}, {"entry", ring.passed}};
  if (ring.through_gm)
    return fixpipe(ring.entry_in_gm(sums, split), sums_of(sums), sums.rows, sums.cols, epilogue);
  const bool by_rows = split == TileSplitAxis::TILE_UP_DOWN,
             by_cols = split == TileSplitAxis::TILE_LEFT_RIGHT;
  const Operand slot = cxx::local(Space::kUb, ring.local_slot(), sums.box.type,
                                  sums.box.rows / (by_rows ? 2 : 1), sums.box.cols / (by_cols ? 2 : 1));
  ring.expect_room(slot.rows, slot.cols, slot.type);
  const AccToVecMode receivers =
      by_rows ? AccToVecMode::DualModeSplitM
              : (by_cols ? AccToVecMode::DualModeSplitN : AccToVecMode::SingleModeVec0);
  fixpipe_to_tile(slot, sums_of(sums), sums.rows, sums.cols, receivers, epilogue);
}

// A slot in L1 has the tile's box, doubled by the split.
inline Operand part_of_l1_slot(const Ring& ring, const Handle& tile, TileSplitAxis split) {
  const bool by_rows = split == TileSplitAxis::TILE_UP_DOWN,
             by_cols = split == TileSplitAxis::TILE_LEFT_RIGHT;
  const Operand slot = cxx::local(Space::kL1, ring.local_slot(), tile.box.type,
                                  tile.box.rows * (by_rows ? 2 : 1), tile.box.cols * (by_cols ? 2 : 1));
  ring.expect_room(slot.rows, slot.cols, slot.type);
  check(tile.box.layout == cxx::Layout::kNz, Severity::kWarning, "chip",
        "This tile goes straight into L1, so it must be NZ. TMOV it to a Vec tile that is first.");
  return slot.at(by_rows ? get_subblockid() * tile.rows : 0, by_cols ? get_subblockid() * tile.cols : 0);
}

inline void push_tile(Ring& ring, const Handle& tile, TileSplitAxis split, STPhase phase) {
  ring.await_room();
  if (cxx::kOnCube) {
    push_sums(ring, tile, split, phase);
  } else {
    issue("store",
          {{"out", ring.through_gm ? ring.entry_in_gm(tile, split) : part_of_l1_slot(ring, tile, split)},
           {"a", tile.box},
           {"rows", tile.rows},
           {"cols", tile.cols},
           {"entry", ring.passed}});
  }
  ring.announce_entry();
  ++ring.passed;
}

// A tile that comes through GM gives its slot back as soon as it is loaded.
inline void pop_tile(Ring& ring, const Handle& tile, TileSplitAxis split) {
  ring.await_entry();
  if (ring.through_gm) {
    issue(
        "load",
        {{"out", tile.box}, {"a", ring.entry_in_gm(tile, split)}, {"rows", tile.rows}, {"cols", tile.cols}});
    ring.free_slot();
  }
  ++ring.passed;
}

// Points the view at this core's part of the next slot.
template <class View>
void pass_slot(Ring& ring, View& view, TileSplitAxis split) {
  if (!ring.through_gm)
    cxx::stop("shape",
              "This TPipe's entries are not in GM, so they cannot be views; give it a Direction with _GM");
  const int axis = split == TileSplitAxis::TILE_UP_DOWN ? 3 : 4;
  const int64_t half = split == TileSplitAxis::TILE_NO_SPLIT ? 0 : view.GetShape(axis) * view.GetStride(axis);
  view.SetAddr(reinterpret_cast<typename View::DType*>(ring.gm_slot()) + get_subblockid() * half);
  ++ring.passed;
}

}  // namespace lowering

template <uint8_t kFlagId, uint8_t kDirection, uint32_t kSlotBytes, uint32_t kSlots, uint32_t kLocalSlots = 2,
          bool kNoSplit = false, bool kUnitFlag = false>
class TPipe {
  static constexpr bool kToVector = (kDirection & DIR_C2V) != 0, kToCube = (kDirection & DIR_V2C) != 0;
  static_assert(kToVector || kToCube, "cubesim does not have this Direction of a TPipe");
  static_assert(kSlots > 0 && kLocalSlots > 0, "A TPipe needs at least one slot");

 public:
  struct RingFiFo {
    static constexpr uint32_t SLOT_SIZE = kSlotBytes, SLOT_NUM = kSlots, LOCAL_SLOT_NUM = kLocalSlots;
  };
  static constexpr uint32_t SyncPeriod = kSlots <= 2 ? kSlots : kSlots / 2;

  // With both directions, the ring and the flags towards the cube core come second.
  TPipe(void* ring_in_gm, uint32_t slots_in_ub, uint32_t slots_in_l1) {
    const int64_t start = reinterpret_cast<int64_t>(ring_in_gm);
    constexpr bool kThroughGm = !lowering::kOnA5 || kDirection >= DIR_C2V_GM;
    constexpr int64_t kEarlier = kToVector ? 1 : 0;
    if (kToVector) to_vector_ = {kSlots, kSlotBytes, kLocalSlots, start, slots_in_ub, kThroughGm, kFlagId};
    if (kToCube) {
      to_cube_ = {kSlots,      kSlotBytes, kLocalSlots,           start + kEarlier * kSlots * kSlotBytes,
                  slots_in_l1, kThroughGm, kFlagId + 2 * kEarlier};
    }
  }
  TPipe(const TPipe&) = delete;
  ~TPipe() { (::cubesim::cxx::kOnCube ? to_vector_ : to_cube_).take_last_credits(); }

  // The rest is cubesim's own.
  static constexpr STPhase kPhase = kUnitFlag ? STPhase::Final : STPhase::Unspecified;

  // Null if this kind of core is not at that end.
  lowering::Ring* end(bool produces, TileSplitAxis split) {
    lowering::Ring& ring = produces == ::cubesim::cxx::kOnCube ? to_vector_ : to_cube_;
    if (ring.slots == 0) return nullptr;
    ring.is_split = split != TileSplitAxis::TILE_NO_SPLIT;
    return &ring;
  }

 private:
  lowering::Ring to_vector_, to_cube_;
};

template <class Pipe, class View, TileSplitAxis kSplit, class... Events>
lowering::After<Events...> TALLOC(Pipe& pipe, View& view, Events&... events) {
  (events.Wait(), ...);
  if (lowering::Ring* ring = pipe.end(true, kSplit)) {
    ring->await_room();
    lowering::pass_slot(*ring, view, kSplit);
  }
  return {};
}

// A tile is stored into the next slot. A view's slot came from TALLOC, and is only announced.
template <class Pipe, class Entry, TileSplitAxis kSplit, class... Events>
lowering::After<Events...> TPUSH(Pipe& pipe, Entry& entry, Events&... events) {
  (events.Wait(), ...);
  lowering::Ring* ring = pipe.end(true, kSplit);
  if (ring == nullptr) return {};
  if constexpr (is_tile_data_v<Entry>) {
    static_assert(Entry::Loc == TileType::Acc || Entry::Loc == TileType::Vec,
                  "TPUSH takes an Acc or a Vec tile");
    if (lowering::is_here(Entry::kBox.space))
      lowering::push_tile(*ring, lowering::handle_of(entry), kSplit, Pipe::kPhase);
  } else {
    ring->announce_entry();
  }
  return {};
}

// Gives the tile, or the view, the address of the next entry.
template <class Pipe, class Entry, TileSplitAxis kSplit, class... Events>
lowering::After<Events...> TPOP(Pipe& pipe, Entry& entry, Events&... events) {
  (events.Wait(), ...);
  lowering::Ring* ring = pipe.end(false, kSplit);
  if (ring == nullptr) return {};
  if constexpr (is_tile_data_v<Entry>) {
    static_assert(Entry::Loc == TileType::Vec || Entry::Loc == TileType::Mat,
                  "TPOP takes a Vec or a Mat tile");
    if (!lowering::is_here(Entry::kBox.space)) return {};
    TASSIGN(entry, ring->local_slot());
    lowering::pop_tile(*ring, lowering::handle_of(entry), kSplit);
  } else {
    ring->await_entry();
    lowering::pass_slot(*ring, entry, kSplit);
  }
  return {};
}

template <class Pipe, TileSplitAxis kSplit, class... Events>
lowering::After<Events...> TFREE(Pipe& pipe, Events&... events) {
  (events.Wait(), ...);
  lowering::Ring* ring = pipe.end(false, kSplit);
  if (ring != nullptr && !ring->through_gm) ring->free_slot();
  return {};
}

template <class Pipe, class View, TileSplitAxis kSplit, class... Events>
lowering::After<Events...> TFREE(Pipe& pipe, View& /*view*/, Events&... events) {
  (events.Wait(), ...);
  if (lowering::Ring* ring = pipe.end(false, kSplit)) ring->free_slot();
  return {};
}

inline constexpr int kCvMaxCores = 25;

// Which of kCvMaxCores workspaces a block's three cores share. The chip names the core that they run on.
inline int TSYNC_CVID(int block, void* /*exchange*/) {
  if (block >= kCvMaxCores)
    ::cubesim::cxx::refuse("TSYNC_CVID for more than %d blocks; launch at most one for each core",
                           kCvMaxCores);
  return block;
}

}  // namespace pto
