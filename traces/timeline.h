// The two views that record instructions as they run: a Chrome trace on disk, and the page's timeline.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/files.h"
#include "sim/events/launch.h"

namespace cubesim {

// Which part of a run to record.
struct Window {
  std::set<int> cores;  // empty for all
  Cycles begin, end{INT64_MAX};
  int64_t most_events = 0;

  bool takes(const CoreId& core, Cycles from, Cycles to) const {
    return (cores.empty() || cores.contains(core.group)) && to >= begin && from <= end;
  }
};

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

class Timeline : public Listener {
 public:
  explicit Timeline(Window window) : window_(std::move(window)) {}
  void on(const Executed& event) override;
  std::string json() const;

 private:
  Window window_;
  std::map<std::pair<int, Pipe>, std::pair<std::string, std::vector<int64_t>>>
      tracks_;  // start, length and line of each
  int64_t events_ = 0;
  std::optional<Cycles> cut_at_;
};

}  // namespace cubesim
