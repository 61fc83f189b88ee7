#include "runtime/front/xla/module.h"

#include <algorithm>

#include "base/error.h"

namespace cubesim {
namespace {

constexpr int64_t kMostRuns = 1'000'000'000;

}  // namespace

XlaModule::Body XlaModule::new_body() {
  calls_.emplace_back();
  return calls_.size() - 1;
}

XlaModule::Body XlaModule::body_named(const std::string& name) {
  if (!named_bodies_.contains(name)) named_bodies_[name] = new_body();
  return named_bodies_[name];
}

void XlaModule::note(int line, std::string_view text) {
  std::string placed = fmt::format("{}:{}: {}", file_, line, text);
  // The branches of one conditional come one after another, with the same note.
  if (found_.notes.empty() || found_.notes.back() != placed) found_.notes.push_back(std::move(placed));
}

void XlaModule::add_dot(Body body, const std::string& name, int line, const std::function<Dot()>& read) {
  // Sibling regions number their values alike.
  const int use = ++uses_of_name_[name];
  FrontRow row{.name = use == 1 ? name : fmt::format("{}#{}", name, use), .line = line};
  try {
    const Dot dot = read();
    for (const std::string& text : dot_notes(dot)) note(line, text);
    row.translate = [dot](const Chip& chip) { return dot_problem(dot, chip); };
  } catch (const InputError& error) {
    row.translate = [error](const Chip& /*chip*/) -> Problem { throw error; };
  }
  found_.rows.push_back(std::move(row));
  body_of_row_.push_back(body);
}

void XlaModule::add_call(Body caller, Body callee, int line) {
  calls_[caller].push_back({.callee = callee, .line = line});
}

void XlaModule::add_loop(Body caller, Body condition, Body body, std::optional<int64_t> trips, int line) {
  if (trips) {
    const int64_t times = std::min(*trips, kMostRuns + 1);
    calls_[caller].push_back({.callee = condition, .times = times + 1, .line = line});
    calls_[caller].push_back({.callee = body, .times = times, .line = line});
    return;
  }
  for (const Body callee : {condition, body}) {
    calls_[caller].push_back({.callee = callee,
                              .line = line,
                              .doubt = "this loop's trip count was not found, so its dots are counted once"});
  }
}

void XlaModule::add_branch(Body caller, Body branch, int line) {
  calls_[caller].push_back({.callee = branch,
                            .line = line,
                            .doubt = "only one of these branches runs, but the dots of each are counted"});
}

void XlaModule::add_applied(Body caller, Body callee, std::string_view operation, int line) {
  calls_[caller].push_back(
      {.callee = callee,
       .line = line,
       .doubt = fmt::format("this {} may run its dots many times, but they are counted once", operation)});
}

// Leaves out the bodies that call themselves, and those that they call.
std::vector<XlaModule::Body> XlaModule::callers_first() const {
  std::vector<size_t> callers_left(calls_.size());
  for (const std::vector<Call>& calls : calls_) {
    for (const Call& call : calls) ++callers_left[call.callee];
  }
  std::vector<Body> order;
  for (Body body = 0; body < calls_.size(); ++body) {
    if (callers_left[body] == 0) order.push_back(body);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const Call& call : calls_[order[done]]) {
      if (--callers_left[call.callee] == 0) order.push_back(call.callee);
    }
  }
  return order;
}

std::vector<bool> XlaModule::bodies_that_reach_a_dot() const {
  std::vector<std::vector<Body>> callers(calls_.size());
  for (Body caller = 0; caller < calls_.size(); ++caller) {
    for (const Call& call : calls_[caller]) callers[call.callee].push_back(caller);
  }
  std::vector<bool> reaches(calls_.size());
  std::vector<Body> pending = body_of_row_;
  while (!pending.empty()) {
    const Body body = pending.back();
    pending.pop_back();
    if (reaches[body]) continue;
    reaches[body] = true;
    pending.insert(pending.end(), callers[body].begin(), callers[body].end());
  }
  return reaches;
}

FrontFile XlaModule::finish() {
  const std::vector<bool> reaches_a_dot = bodies_that_reach_a_dot();
  std::map<Body, int64_t> calls_so_far;
  std::vector<std::optional<int64_t>> runs(calls_.size());
  for (const Body body : callers_first()) {
    const int64_t own_runs = calls_so_far.contains(body) ? calls_so_far[body] : 1;
    runs[body] = own_runs;
    for (const Call& call : calls_[body]) {
      int64_t& total = calls_so_far[call.callee];
      total = std::min(total + own_runs * call.times, kMostRuns + 1);
      if (!call.doubt.empty() && reaches_a_dot[call.callee]) note(call.line, call.doubt);
    }
  }
  for (size_t i = 0; i < found_.rows.size(); ++i) {
    FrontRow& row = found_.rows[i];
    const std::optional<int64_t> count = runs[body_of_row_[i]];
    if (!count) {
      note(row.line, "this dot is reached through a function that calls itself, so it is counted once");
    } else if (*count > kMostRuns) {
      note(row.line,
           fmt::format("this dot runs more often than the limit of {}, so it is counted once", kMostRuns));
    } else {
      row.count = *count;
    }
  }
  found_.notes.push_back(
      fmt::format("{}: only the dots are run, each on its own operands; {} other operation(s) were not run",
                  file_, other_operations_));
  return std::move(found_);
}

}  // namespace cubesim
