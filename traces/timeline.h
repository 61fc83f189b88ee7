// Records each pipe's instructions and waits for the page, which traces/page/tracks.js reads.
#pragma once

#include <map>
#include <set>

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

// When there are too many events it gives up whole cores, the highest first. Only the last is cut in time.
class Timeline : public Listener {
 public:
  Timeline(const Chip& chip, Window window);
  void on(const Executed& event) override;
  void on(const Waited& event) override;
  std::string json() const;

 private:
  using PipeId = std::pair<int, Pipe>;  // with its core's index

  // What the waits of a loop have in common.
  struct Reason {
    int place;
    Stall stall;
    PipeId from, after;

    auto operator<=>(const Reason&) const = default;
  };
  struct ReasonUse {
    int64_t number;
    int64_t last_serial = 0;
  };
  // Times and serials are kept as differences, which take few digits.
  struct Track {
    uint32_t first_serial = 0;
    std::vector<int64_t> work;  // for each: cycles since the last one's end, length, latency and place
    std::vector<int64_t>
        waits;  // cycles since the last one's end, length, reason and step in `after`'s serial
    Cycles work_end, waits_end;
    std::map<Reason, ReasonUse> reasons;
    int64_t events = 0;
  };

  // Null if the event is not to be recorded.
  Track* track_for(const CoreId& core, Pipe pipe, Cycles from, Cycles to);
  void make_room(Cycles now);
  int group_of(const PipeId& pipe) const { return pipe.first / cores_per_group_; }
  int place_number(const Site& site);

  int cores_per_group_;
  Window window_;
  std::map<PipeId, Track> tracks_;
  std::map<Place, int> places_;
  int64_t events_ = 0;
  std::optional<int> first_given_up_;
  std::optional<Cycles> cut_at_;
};

}  // namespace cubesim
