// Flags, barriers and the modes that a kernel resets.
#pragma once

#include "ascend_c/basics.h"

namespace AscendC {

// Each is SOURCE_DESTINATION.
// clang-format off
#define CUBESIM_HARD_EVENTS(X) \
  X(MTE2, MTE1) X(MTE1, MTE2) X(MTE1, M) X(M, MTE1) X(MTE2, V) X(V, MTE2) X(MTE3, V) X(V, MTE3) X(M, V) X(V, M) \
  X(V, V) X(MTE3, MTE1) X(MTE1, MTE3) X(MTE1, V) X(MTE2, M) X(M, MTE2) X(V, MTE1) X(M, FIX) X(FIX, M) \
  X(MTE3, MTE2) X(MTE2, MTE3) X(S, V) X(V, S) X(S, MTE2) X(MTE2, S) X(S, MTE3) X(MTE3, S) X(MTE2, FIX) \
  X(FIX, MTE2) X(FIX, S) X(M, S) X(FIX, MTE3) X(MTE1, FIX) X(FIX, MTE1) X(FIX, FIX)
// clang-format on
#define CUBESIM_EVENT_NAME(from, to) from##_##to,
#define CUBESIM_EVENT_ENDS(from, to) {PIPE_##from, PIPE_##to},

enum class HardEvent : uint8_t { CUBESIM_HARD_EVENTS(CUBESIM_EVENT_NAME) MAX };
using TEventID = int8_t;

namespace detail {

struct EventEnds {
  pipe_t from, to;
};
inline constexpr EventEnds kEventEnds[] = {CUBESIM_HARD_EVENTS(CUBESIM_EVENT_ENDS)};

// No flag joins a pipe to itself, so such an event is a barrier.
inline void set_event(HardEvent event, int32_t id) {
  const auto [from, to] = kEventEnds[static_cast<int>(event)];
  if (from == to) return pipe_barrier(from);
  set_flag(from, to, id);
}
inline void wait_event(HardEvent event, int32_t id) {
  const auto [from, to] = kEventEnds[static_cast<int>(event)];
  if (from != to) return wait_flag(from, to, id);
  if (from == PIPE_FIX) pipe_barrier(from);
}

inline constexpr uint8_t kGroupMode = 2, kOneVectorCoreMode = 4;

// All the cores of this kind meet. Blocks that do not run at once would wait for ever.
inline void meet_all(pipe_t pipe, int id) {
  issue("cross_set", {{"pipe", pipe}, {"id", id}, {"scope", "all"}, {"mode", 1}});
  wait_flag_dev(id);
}

}  // namespace detail

#undef CUBESIM_HARD_EVENTS
#undef CUBESIM_EVENT_NAME
#undef CUBESIM_EVENT_ENDS

template <HardEvent kEvent>
void SetFlag(int32_t id) {
  detail::set_event(kEvent, id);
}
template <HardEvent kEvent>
void WaitFlag(int32_t id) {
  detail::wait_event(kEvent, id);
}
template <pipe_t kPipe>
void PipeBarrier() {
  pipe_barrier(kPipe);
}

template <uint8_t kMode, pipe_t kPipe>
void CrossCoreSetFlag(uint16_t id) {
  if (kMode == detail::kOneVectorCoreMode) return set_intra_block(kPipe, id);
  detail::cross_set(kPipe, kMode, id);
}
template <uint8_t kMode = 0, pipe_t kPipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id) {
  if (!detail::kA5) return wait_flag_dev(id);
  if (kMode == detail::kOneVectorCoreMode) return wait_intra_block(kPipe, id);
  detail::issue("cross_wait", {{"id", id}, {"pipe", kPipe}});
}

template <bool kVectorCoresOnly = true>
void SyncAll() {
  constexpr int kAmongCubes = 11, kToCube = 12, kToVectors = 13, kAmongVectors = 14;
  pipe_barrier(PIPE_ALL);
  if (kVectorCoresOnly) {
    detail::meet_all(PIPE_MTE3, kAmongVectors);
  } else if (detail::kOnCube) {
    wait_flag_dev(kToCube);
    detail::meet_all(PIPE_FIX, kAmongCubes);
    detail::cross_set(PIPE_MTE3, detail::kGroupMode, kToVectors);
  } else {
    detail::cross_set(PIPE_MTE3, detail::kGroupMode, kToCube);
    wait_flag_dev(kToVectors);
  }
}

inline void InitSocState() { detail::modes() = {}; }
inline void SetSyncBaseAddr(uint64_t /*address*/) {}
inline void ICachePreLoad(int64_t /*lines*/) {}

}  // namespace AscendC
