// Events, which are flags named by the instructions at their ends, and the barrier over all blocks.
#pragma once

#include "pto/detail/tiles.h"

namespace pto {

// Only the pipe of each matters. All from VECTOR on run on the vector unit.
// clang-format off
enum class Op {
  TLOAD, TMOV_M2L, TMOV_M2R, TMOV_M2B, TEXTRACT_M2LR, TMATMUL, TGEMV, TMATMUL_MX, TSTORE_ACC, TMOV_A2M,
  TMOV_A2V, TMOV_M2S, TSTORE_VEC, TSTORE_MAT, SCALAR, TCI,
  VECTOR, TMOV_V2V, TADD, TSUB, TMUL, TDIV, TMAX, TMIN, TAND, TOR, TXOR, TSHL, TSHR, TREM, TFMOD, TPOW, TADDS,
  TSUBS, TMULS, TDIVS, TMAXS, TMINS, TANDS, TORS, TXORS, TSHLS, TSHRS, TREMS, TFMODS, TPOWS, TEXP, TLOG, TSQRT,
  TRSQRT, TRECIP, TABS, TNEG, TNOT, TRELU, TLRELU, TPRELU, TAXPY, TADDC, TSUBC, TADDSC, TSUBSC, TEXPANDS,
  TPARTADD, TPARTMUL, TPARTMAX, TPARTMIN, TCVT, TROWEXPAND, TROWEXPANDADD, TROWEXPANDSUB, TROWEXPANDMUL,
  TROWEXPANDDIV, TROWEXPANDMAX, TROWEXPANDMIN, TROWEXPANDEXPDIF, TCOLEXPAND, TCOLEXPANDADD, TCOLEXPANDSUB,
  TCOLEXPANDMUL, TCOLEXPANDDIV, TCOLEXPANDMAX, TCOLEXPANDMIN, TCOLEXPANDEXPDIF, TROWSUM, TROWPROD, TROWMAX,
  TROWMIN, TROWARGMAX, TROWARGMIN, TCOLSUM, TCOLPROD, TCOLMAX, TCOLMIN, TCOLARGMAX, TCOLARGMIN, TFILLPAD,
  TTRANS, TCONCAT, TTRI, TGATHER, TGATHERB, TSCATTER, TCMP, TCMPS, TSEL, TSELS, TSORT32, TMRGSORT,
};
// clang-format on

// What every instruction returns.
struct RecordEvent {};

namespace lowering {

constexpr pipe_t pipe_of(Op op) {
  switch (op) {
    case Op::TLOAD: return PIPE_MTE2;
    case Op::TMOV_M2L:
    case Op::TMOV_M2R:
    case Op::TMOV_M2B:
    case Op::TEXTRACT_M2LR: return PIPE_MTE1;
    case Op::TMATMUL:
    case Op::TGEMV:
    case Op::TMATMUL_MX: return PIPE_M;
    case Op::TSTORE_ACC:
    case Op::TMOV_A2M:
    case Op::TMOV_A2V:
    case Op::TMOV_M2S: return PIPE_FIX;
    case Op::TSTORE_VEC:
    case Op::TSTORE_MAT: return PIPE_MTE3;
    case Op::SCALAR:
    case Op::TCI: return PIPE_S;
    default: return PIPE_V;
  }
}

// For each pair of pipes, the events that this core has made.
struct EventCounts {
  int made[PIPE_ALL][PIPE_ALL] = {};
};

inline event_t next_event_id(pipe_t from, pipe_t to) {
  return static_cast<event_t>(cxx::core_state<EventCounts>().made[from][to]++ % (EVENT_ID7 + 1));
}

}  // namespace lowering

template <Op kFrom, Op kTo, bool kAutoToken = true, event_t kId = EVENT_ID0>
class Event {
 public:
  static constexpr pipe_t srcPipe = lowering::pipe_of(kFrom), dstPipe = lowering::pipe_of(kTo);

  Event() = default;
  Event(RecordEvent /*done*/) { Record(); }
  Event& operator=(RecordEvent /*done*/) { return Record(); }

  Event& Init() { return Record(); }
  Event& Record() {
    if (srcPipe != dstPipe) set_flag(srcPipe, dstPipe, id_);
    return *this;
  }
  Event& Wait() {
    if (srcPipe == dstPipe) {
      pipe_barrier(dstPipe);
    } else {
      wait_flag(srcPipe, dstPipe, id_);
    }
    return *this;
  }

 private:
  event_t id_ = kAutoToken ? lowering::next_event_id(srcPipe, dstPipe) : kId;
};

namespace lowering {

template <class T>
inline constexpr bool is_event = false;
template <Op kFrom, Op kTo, bool kAutoToken, event_t kId>
inline constexpr bool is_event<Event<kFrom, kTo, kAutoToken, kId>> = true;

// The result of an instruction whose last arguments are all events. Other overloads take other arguments.
template <class... Events>
using After = std::enable_if_t<(is_event<Events> && ...), RecordEvent>;
template <class Last, class... Events>
using AfterTile = std::enable_if_t<is_tile_data_v<Last>, After<Events...>>;

}  // namespace lowering

template <class... Events>
lowering::After<Events...> TSYNC(Events&... events) {
  (events.Wait(), ...);
  return {};
}
template <Op kOp>
void TSYNC() {
  pipe_barrier(lowering::pipe_of(kOp));
}

template <pipe_t kFrom, pipe_t kTo>
void PtoSetWaitFlag(event_t set_id = EVENT_ID0, event_t wait_id = EVENT_ID0) {
  set_flag(kFrom, kTo, set_id);
  wait_flag(kFrom, kTo, wait_id);
}

template <SyncCoreType kCores = SyncCoreType::AIVOnly>
void SYNCALL() {
  using ::cubesim::cxx::issue, ::cubesim::cxx::kOnCube;
  constexpr int kAllCubes = 11, kVectorsToCube = 12, kCubeToVectors = 13, kAllVectors = 14;
  constexpr bool kMixed = kCores == SyncCoreType::Mix;
  if (kCores == (kOnCube ? SyncCoreType::AIVOnly : SyncCoreType::AICOnly)) return;
  pipe_barrier(PIPE_ALL);
  if (kMixed && !kOnCube) {
    issue("cross_set", {{"pipe", PIPE_MTE3}, {"id", kVectorsToCube}, {"scope", "group"}});
    return wait_flag_dev(kCubeToVectors);
  }
  if (kMixed) wait_flag_dev(kVectorsToCube);
  constexpr int kAll = kOnCube ? kAllCubes : kAllVectors;
  issue("cross_set", {{"pipe", kOnCube ? PIPE_FIX : PIPE_MTE3}, {"id", kAll}, {"scope", "all"}, {"mode", 1}});
  wait_flag_dev(kAll);
  if (kMixed) issue("cross_set", {{"pipe", PIPE_FIX}, {"id", kCubeToVectors}, {"scope", "group"}});
}

}  // namespace pto
