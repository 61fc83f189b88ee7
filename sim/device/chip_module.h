// The chip: its cores and their shared memory. It never creates a context or calls sc_start, and it finds a
// deadlock from its own pipes, so it can also sit in someone else's platform.
#pragma once

#include "sim/checks/checker.h"
#include "sim/core/core.h"
#include "sim/device/outcome.h"
#include "sim/memory/memory_system.h"

namespace cubesim {

class ChipModule : public sc_core::sc_module, private Scheduler {
 public:
  // Builds `groups` cube cores, with their vector cores if asked. `outside` takes the place of its own L2 and
  // HBM.
  ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int groups, bool with_vector_cores,
             MemoryTarget* outside);

  // Forgets all earlier launches.
  void reset();
  void clean_l2() { memory_.clean_l2(); }
  // What `launch` points at must outlive the run.
  void start(const Launch& launch, Bytes end_of_memory);
  void move_bytes(Bytes address, std::span<uint8_t> bytes);
  const sc_core::sc_event& finished() const { return finished_; }
  // Rethrows whatever ended the run early.
  Outcome outcome();

 private:
  Cycles now() const override { return now_; }
  void notify_at(sc_core::sc_event& event, Cycles time) override;
  void expect_event() override { ++sleepers_; }
  void woken(int core, Pipe pipe) override;
  void signal_core(int core) override;

  void refuse_if_too_late(Cycles time) const;
  void settle();
  void begin_kernel();
  void end_kernel();
  double progress() const;

  const Chip& chip_;
  ChipTime time_;
  LinkPool links_;
  std::unique_ptr<MemorySystem> own_memory_;
  MemoryTarget& memory_;
  std::vector<std::unique_ptr<Core>> cores_;  // by CoreId::index; null for a vector core that was not built
  sc_core::sc_event finished_;
  int64_t sleepers_ = 0, wakes_ = 0;

  // Of the launch.
  std::optional<Launch> launch_;
  std::optional<EffectLogs> effects_;
  Findings findings_;
  UndefinedValues undefined_;
  size_t kernels_begun_ = 0;
  Cycles now_;
  Moment end_;
  bool deadlocked_ = false;
  std::exception_ptr failure_;

  // Of the kernel.
  std::optional<Checker> checker_;
  std::optional<KernelRun> run_;
};

}  // namespace cubesim
