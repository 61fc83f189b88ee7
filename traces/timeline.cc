#include "traces/timeline.h"

#include <climits>

#include "base/invariant.h"
#include "traces/json.h"

namespace cubesim {
namespace {

const char* stall_word(Stall stall) {
  switch (stall) {
    case Stall::kBetweenInstructions: return "order";
    case Stall::kUnderUnitFlag: return "unit_flag";
    case Stall::kForRoom: return "room";
  }
  broken_invariant("every stall has a word");
}

}  // namespace

Timeline::Timeline(const Chip& chip, Window window)
    : cores_per_group_(chip.cores_per_group()), window_(std::move(window)) {}

void Timeline::make_room(Cycles now) {
  const int highest = group_of(tracks_.rbegin()->first);
  if (highest == group_of(tracks_.begin()->first)) {
    cut_at_ = now;
    return;
  }
  first_given_up_ = highest;
  const auto first = tracks_.lower_bound({highest * cores_per_group_, Pipe()});
  for (auto track = first; track != tracks_.end(); ++track) events_ -= track->second.events;
  tracks_.erase(first, tracks_.end());
}

Timeline::Track* Timeline::track_for(const CoreId& core, Pipe pipe, Cycles from, Cycles to) {
  const auto is_wanted = [&] {
    return !cut_at_ && core.group < first_given_up_.value_or(INT_MAX) && window_.takes(core, from, to);
  };
  if (is_wanted() && events_ >= window_.most_events) make_room(from);
  if (!is_wanted()) return nullptr;
  Track& track = tracks_[{core.index, pipe}];
  ++track.events;
  ++events_;
  return &track;
}

// Only C++ has a file, as in the report.
int Timeline::place_number(const Site& site) {
  const auto number = static_cast<int>(places_.size());
  if (site.origin) return places_.try_emplace(site.origin->place, number).first->second;
  return places_.try_emplace({.line = site.place.line}, number).first->second;
}

void Timeline::on(const Executed& event) {
  Track* track = track_for(event.core, event.op.pipe, event.start.time, event.end);
  if (track == nullptr) return;
  if (track->work.empty()) track->first_serial = event.serial;
  track->work.insert(track->work.end(),
                     {(event.start.time - track->work_end).count(), (event.end - event.start.time).count(),
                      (event.done - event.end).count(), place_number(*event.op.site)});
  track->work_end = event.end;
}

void Timeline::on(const Waited& event) {
  Track* track = track_for(event.core, event.pipe, event.since, event.until);
  if (track == nullptr) return;
  const Reason reason{.place = place_number(event.site),
                      .stall = event.stall,
                      .from = {event.from_core, event.from_pipe},
                      .after = {event.after.core, event.after.pipe}};
  ReasonUse& use = track->reasons.try_emplace(reason, ReasonUse{std::ssize(track->reasons)}).first->second;
  track->waits.insert(track->waits.end(),
                      {(event.since - track->waits_end).count(), (event.until - event.since).count(),
                       use.number, event.after.serial - use.last_serial});
  track->waits_end = event.until;
  use.last_serial = event.after.serial;
}

std::string Timeline::json() const {
  const auto pipe_json = [&](const PipeId& pipe) {
    Json id = {{"core", group_of(pipe)}, {"pipe", name_of(pipe.second)}};
    if (const int position = pipe.first % cores_per_group_; position > 0) id["vector"] = position - 1;
    return id;
  };
  Json tracks = Json::array();
  for (const auto& [pipe, track] : tracks_) {
    Json reasons = Json::array();
    for (const auto& [reason, use] : track.reasons) {
      reasons[use.number] = {{"place", reason.place},
                             {"stall", stall_word(reason.stall)},
                             {"from", pipe_json(reason.from)},
                             {"after", pipe_json(reason.after)}};
    }
    tracks.push_back({{"id", pipe_json(pipe)},
                      {"first_serial", track.first_serial},
                      {"work", track.work},
                      {"waits", track.waits},
                      {"reasons", reasons}});
  }
  Json places = Json::array();
  for (const auto& [place, number] : places_) {
    places[number] = {{"line", place.line}};
    if (!place.file.empty()) places[number]["file"] = place.file;
  }
  Json timeline = {{"tracks", tracks}, {"places", places}, {"chosen_cores", window_.cores}};
  if (window_.begin > Cycles()) timeline["begin"] = window_.begin.count();
  if (window_.end < Window().end) timeline["end"] = window_.end.count();
  if (first_given_up_) timeline["first_given_up"] = *first_given_up_;
  if (cut_at_) timeline["cut_at"] = cut_at_->count();
  return dump(timeline);
}

}  // namespace cubesim
