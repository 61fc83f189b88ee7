// Writes instructions to disk as they run, as a Chrome trace.
#pragma once

#include <deque>
#include <map>

#include "base/files.h"
#include "traces/timeline.h"

namespace cubesim {

// Opens in Perfetto: a process for each core, a track for each pipe, and an arrow for each wait.
class ChromeTrace : public Listener {
 public:
  ChromeTrace(const std::string& path, const Chip& chip, const std::string& source, Window window);
  void on(const Executed& event) override;
  void on(const Waited& event) override;
  // In a chain, each launch has a slice, and its own program's text.
  void begin_launch(const std::string& title, const std::string& source, Cycles start);
  void end_launch(Cycles end);
  // Returns what was left out, if anything was.
  std::string finish();

 private:
  struct Slice {
    Cycles start, done;
  };
  struct Bin {
    double l2 = 0, hbm = 0;  // bytes
  };

  void set_source(const std::string& source);
  double nanoseconds(Cycles time) const;
  bool admit(const CoreId& core, Pipe pipe, Cycles from, Cycles to);
  void write(const std::string& event);
  void count_bandwidth(const Executed& event);
  void flush_bins(Cycles before);

  OutputFile file_;
  const Chip& chip_;
  std::vector<std::string> source_;
  std::string launch_title_;
  Cycles launch_start_;
  Window window_;
  int64_t events_ = 0, arrows_ = 0, left_out_ = 0;
  std::optional<Cycles> cut_at_;
  std::map<std::pair<int, Pipe>, std::deque<Slice>> tracks_;  // the latest slices, for arrows to start from
  std::map<int64_t, Bin> bins_;
};

}  // namespace cubesim
