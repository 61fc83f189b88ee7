// The compiler's global intrinsics, which both dialects see.
#pragma once

#include "cubesim/engine.h"

// In the order of the simulator's pipes, so that one will do as the setting "pipe" or "to".
enum pipe_t { PIPE_S, PIPE_MTE2, PIPE_MTE1, PIPE_M, PIPE_FIX, PIPE_MTE3, PIPE_V, PIPE_ALL };
enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

namespace cubesim::cxx {

// The registers of a core that both dialects can set.
struct Modes {
  bool mask_counts = false;  // then mask_low is a count of elements
  uint64_t mask_high = ~uint64_t{0}, mask_low = ~uint64_t{0};
  const char* atomic = nullptr;  // "add" or "max"
  Type atomic_type = Type::kF32;
};
inline Modes& modes() { return core_state<Modes>(); }

// Mode 0 joins all cores of a kind, 1 a block's vector cores, and 2 a cube core with its vector cores.
inline void cross_set(pipe_t pipe, int64_t mode, int64_t id) {
  if (check(mode >= 0 && mode <= 2, Severity::kError, "flag",
            "a cross-core flag's mode is %d; give 0, 1 or 2", static_cast<int>(mode)))
    issue("cross_set", {{"pipe", pipe}, {"id", id}, {"scope", mode}});
}

// Kernels also use the names of these for their own variables, so they cannot be macros.
template <int64_t Core::*kMember>
struct CoreVariable {
  operator int64_t() const { return core().*kMember; }
};

}  // namespace cubesim::cxx

inline constexpr cubesim::cxx::CoreVariable<&cubesim::cxx::Core::block> block_idx;
inline constexpr cubesim::cxx::CoreVariable<&cubesim::cxx::Core::blocks> block_num;
inline int64_t get_block_idx() { return cubesim::cxx::core().block; }
inline int64_t get_block_num() { return cubesim::cxx::core().blocks; }
inline int64_t get_subblockid() { return cubesim::cxx::core().subblock; }
inline int64_t get_subblockdim() { return cubesim::cxx::core().subblocks; }

inline void set_flag(pipe_t from, pipe_t to, int64_t id) {
  cubesim::cxx::issue("set_flag", {{"pipe", from}, {"to", to}, {"id", id}});
}
inline void wait_flag(pipe_t from, pipe_t to, int64_t id) {
  cubesim::cxx::issue("wait_flag", {{"pipe", from}, {"to", to}, {"id", id}});
}
inline void pipe_barrier(pipe_t pipe) { cubesim::cxx::issue("barrier", {{"pipe", pipe}}); }

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t word) {
  cubesim::cxx::cross_set(pipe, word >> 4 & 3, word >> 8 & 15);
}
inline void wait_flag_dev(int64_t id) { cubesim::cxx::issue("cross_wait", {{"id", id}}); }
inline void set_intra_block(pipe_t pipe, int64_t id) {
  cubesim::cxx::issue("cross_set", {{"pipe", pipe}, {"id", id}, {"scope", "one"}});
}
inline void wait_intra_block(pipe_t pipe, int64_t id) {
  cubesim::cxx::issue("cross_wait", {{"id", id}, {"pipe", pipe}, {"scope", "one"}});
}

// A5's buffer tokens.
inline void get_buf(pipe_t pipe, int64_t id, int64_t mode) {
  cubesim::cxx::issue("get_buffer", {{"pipe", pipe}, {"id", id}, {"mode", mode}});
}
inline void rls_buf(pipe_t pipe, int64_t id, int64_t mode) {
  cubesim::cxx::issue("release_buffer", {{"pipe", pipe}, {"id", id}, {"mode", mode}});
}

inline void set_mask_norm() { cubesim::cxx::modes().mask_counts = false; }
inline void set_mask_count() { cubesim::cxx::modes().mask_counts = true; }
inline void set_vector_mask(uint64_t high, uint64_t low) {
  cubesim::cxx::modes().mask_high = high;
  cubesim::cxx::modes().mask_low = low;
}
inline void set_atomic_none() { cubesim::cxx::modes().atomic = nullptr; }

// These set up or flush hardware that the model does not have.
inline void set_ffts_base_addr(uint64_t /*address*/) {}
inline void set_padding(uint64_t /*value*/) {}
inline void set_nd_para(uint64_t /*value*/) {}
inline void icache_preload(int64_t /*lines*/) {}
inline void dcci(const volatile void* /*address*/, uint64_t /*extent*/, uint64_t /*target*/ = CACHELINE_OUT) {
}
inline void dsb(mem_dsb_t /*memory*/) {}
