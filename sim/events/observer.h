// What a core tells whoever checks it. The core decides nothing about right and wrong, and knows no finding.
#pragma once

#include "sim/events/clock.h"
#include "sim/events/events.h"

namespace cubesim {

enum class Admission : uint8_t {
  kRun,
  kSkip,  // there is nothing for it to do
  kDrop,  // it is at fault, and cannot be carried out
};

// A data instruction starts. `clock` is what is known to have finished by then.
struct Started {
  const Issued& op;
  const CoreId& core;
  const Clock& clock;
  uint32_t tick;
};

// Nothing but timing puts the wait for a flag's earlier set before its next.
struct FlagSetAgain {};

struct FlagLeftSet {
  CoreId core;
  FlagName flag;
  const Site& site;
};

struct UnitFlagsLeftFull {
  CoreId core;
  const Site& site;
};

struct CounterOverflowed {
  CoreId core;
  int id;
  const Site& site;
};

// Two pipes of one core set a cross-core flag, or wait for it, and only timing says which is first.
struct CounterContested {
  CoreId core;
  int id;
  bool by_waits;
  const Site& earlier;
  const Site& site;
};

// A wait took a count that an earlier block left on the same core.
struct CounterInherited {
  CoreId core;
  int id;
  const Site& set;
  const Site& wait;
};

struct CounterLeftSet {
  int id;
  const Site& site;
};

struct BlockFaulted {
  int64_t block;
  const ScalarFault& fault;
};

// What a cross-core wait stands for, if it says so.
struct FifoWait {
  bool for_room;  // the producer waits to push the entry; otherwise the consumer waits to pop it
  int32_t entry;
};

struct CheckFailed {
  int64_t block;
  const FailedCheck& check;
};

// A pipe whose next instruction can never go.
struct Blocked {
  Pipe pipe;
  Sync sync;
  FlagName flag;
  const Site* site;
  int64_t sequence;
  const Issued* data;  // if it is not a flag or a barrier

  std::optional<FifoWait> fifo;

  // For a wait_flag:
  int64_t sets = 0;                // so far
  int64_t lost_sets = 0;           // because the flag was already up
  const Site* next_set = nullptr;  // in what is still to run
  bool searched_to_end = true;     // false if the search for it gave up
};

struct Hung {
  CoreId core;
  int64_t block;
  std::vector<Blocked> pipes;
};

class Observer {
 public:
  virtual ~Observer() = default;
  // Asked of every instruction as it is fetched.
  virtual Admission admit(const CoreId& core, const Issued& op) = 0;

  virtual void on(const Started& event) = 0;
  virtual void on(const FlagSetAgain& event) = 0;
  virtual void on(const FlagLeftSet& event) = 0;
  virtual void on(const UnitFlagsLeftFull& event) = 0;
  virtual void on(const CounterOverflowed& event) = 0;
  virtual void on(const CounterContested& event) = 0;
  virtual void on(const CounterInherited& event) = 0;
  virtual void on(const CounterLeftSet& event) = 0;
  virtual void on(const BlockFaulted& event) = 0;
  virtual void on(const CheckFailed& event) = 0;
  virtual void on(const Hung& event) = 0;
};

}  // namespace cubesim
