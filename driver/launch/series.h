// Launches that follow each other on one device, as a chain's do, and the report of them all.
#pragma once

#include "driver/launch/profiler.h"

namespace cubesim {

// Each launch counts its cycles from 0. This passes its events on in the time of the whole series.
class InSeriesTime : public Listener {
 public:
  InSeriesTime(const std::vector<Listener*>& listeners, Cycles start)
      : listeners_(listeners), start_(start) {}

  void on(const Executed& event) override {
    announce(Executed{event.core, event.serial, event.op, event.start + start_, event.end + start_,
                      event.done + start_, event.transfer});
  }
  void on(const Waited& event) override {
    Waited later = event;
    delay({&later.since, &later.until});
    announce(later);
  }
  void on(const BlockEnded& event) override {
    BlockEnded later = event;
    delay({&later.start, &later.end.time});
    announce(later);
  }

 private:
  void delay(std::initializer_list<Cycles*> times) const {
    for (Cycles* time : times) *time += start_;
  }
  template <class Event>
  void announce(const Event& event) const {
    for (Listener* listener : listeners_) listener->on(event);
  }

  const std::vector<Listener*>& listeners_;
  Cycles start_;
};

// "launch 2 (norm)", counting from 1.
std::string launch_title(size_t index, const std::string& name);
// Adds named launches to the report of their totals, which keeps nothing that names a line.
void add_launches(std::vector<Finished> launches, Finished& totals);

}  // namespace cubesim
