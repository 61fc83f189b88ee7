// Finds accesses to one core's buffers that no flag orders, whatever this run's timing did.
#pragma once

#include "sim/checks/clock.h"
#include "sim/checks/history.h"
#include "sim/core/interpreter.h"

namespace cubesim {

// An instruction as the checkers see it when it starts.
struct Started {
  const Issued& op;
  const CoreId& core;
  const Clock& clock;
  uint32_t tick;
  bool inferred_sync;
};

// "RAW", "WAR" or "WAW".
std::string_view race_kind(bool first_writes, bool second_writes);
std::string flag_cure(Pipe first, int first_line, Pipe second, int second_line);

class LocalRaces {
 public:
  LocalRaces(const Program& program, Findings& findings) : program_(program), findings_(findings) {}
  void check(const Started& started, const Tile& tile, bool write);

 private:
  struct Party {
    const Touch& touch;
    Pipe pipe;
    bool writes;
  };

  void report_race(const Started& started, const Party& earlier, const Party& now);
  bool check_clobbering(const Started& started, const Touch& touch);
  void check_barrier(const Started& started, const Touch& touch);
  std::string overlap_hint(const Touch& a, const Touch& b) const;

  const Program& program_;
  Findings& findings_;
  PerSpace<History> histories_;
};

}  // namespace cubesim
