// Splits each pipe's time into busy, waiting and idle, and charges it to source lines.
#pragma once

#include "sim/events/launch.h"
#include "traces/report.h"

namespace cubesim {

// "mte2" on a cube core, "vector_mte2" on a vector core.
std::string pipe_key(Pipe pipe, bool on_vector_core);

class TimeSplit : public Listener {
 public:
  TimeSplit(const Chip& chip, const Launch& launch);
  void on(const Executed& event) override;
  void on(const Waited& event) override;
  void on(const BlockEnded& event) override;

  bool saw_work() const;
  // Needs the report's `cycles` and `launch_us`.
  void add_to(Report& report) const;

 private:
  struct PipeTime {
    Cycles busy, waiting;
    Cycles counted;  // up to here its time has been given to one or the other
  };
  struct CoreTime {
    CoreId id;
    bool used = false;
    Cycles active;
    Cycles under_unit_flag;  // of the fixpipe
    PerPipe<PipeTime> pipes;
  };
  enum class Whose : uint8_t { kOwn, kCubeCore, kVectorCore };
  struct LineTime {
    int line;
    Pipe pipe;
    bool vector;
    int64_t count = 0;
    Cycles busy;
    Bytes bytes;
    EnumArray<Whose, PerPipe<Cycles>, 3> waiting{};  // by the pipe waited for
  };

  LineTime& entry(int line, Pipe pipe, bool vector);
  LineTime& find_or_add(int line, Pipe pipe, bool vector);
  void add_pipes(Report& report, bool vector) const;
  static Cycles add_waits(pb::PipeReport& pipe, const LineTime& line, Whose whose);
  void add_lines(Report& report) const;

  const Chip& chip_;
  int cores_per_group_;
  std::vector<CoreTime> cores_;
  std::vector<LineTime> lines_;
  // By line: 1 + its entry, for the scalar unit and for another pipe.
  std::vector<std::array<uint32_t, 2>> places_;
};

}  // namespace cubesim
