#include "traces/critical_path.h"

#include "traces/time_split.h"

namespace cubesim {

CriticalPath::CriticalPath(const Chip& chip, const Launch& launch)
    : links_(static_cast<size_t>(launch.groups_on(chip)) * chip.cores_per_group()) {
  for (size_t pipe = 0; pipe < kPipes; ++pipe) owners_.push_back({0, Pipe(pipe), false});
}

// If the instruction is forgotten, the next of its pipe that is not has nearly the same chain.
const CriticalPath::Link* CriticalPath::link_of(const OpId& id) const {
  const Remembered& links = links_[id.core][id.pipe];
  if (id.serial == 0 || links.latest.empty()) return nullptr;
  const Link* nearest = &links.latest[id.serial % kRemembered];
  if (nearest->serial == id.serial) return nearest;
  for (const Link& link : links.earlier) {
    if (link.serial >= id.serial && link.serial < nearest->serial) nearest = &link;
  }
  return nearest;
}

void CriticalPath::chain_to(const Moment& moment, Shares& shares) const {
  const Link* link = link_of(moment.after);
  if (link == nullptr) {
    shares = {moment.time};
    return;
  }
  shares = link->before;
  const Cycles own =
      std::max(std::min(moment.time, link->done) - link->start, Cycles() - shares[link->share]);
  shares[link->share] += own;
  shares[0] += moment.time - link->start - own;
}

void CriticalPath::on(const Executed& event) {
  const Owner owner{event.op.line(), event.op.pipe, event.core.is_vector()};
  auto found = std::find(owners_.begin() + kPipes, owners_.end(), owner);
  if (found == owners_.end())
    found = owners_.size() < kShares ? owners_.insert(found, owner)
                                     : owners_.begin() + static_cast<int>(owner.pipe);
  Remembered& links = links_[event.id.core][event.id.pipe];
  links.latest.resize(kRemembered);
  links.earlier.resize(kShares);
  Link& link = links.latest[event.id.serial % kRemembered];
  links.earlier[link.share] = link;
  chain_to(event.start, link.before);
  link.serial = event.id.serial;
  link.start = event.start.time;
  link.done = event.done;
  link.share = found - owners_.begin();
}

void CriticalPath::add_to(Report& report) const {
  Shares shares;
  chain_to(end_, shares);
  for (size_t i = 0; i < owners_.size(); ++i) {
    if (shares[i] == Cycles()) continue;
    pb::PathStep& step = *report.add_critical_path();
    step.set_pipe(pipe_key(owners_[i].pipe, owners_[i].vector));
    if (owners_[i].line != 0) step.set_line(owners_[i].line);
    step.set_cycles(shares[i].count());
  }
  auto& steps = *report.mutable_critical_path();
  std::stable_sort(steps.begin(), steps.end(),
                   [](const auto& a, const auto& b) { return a.cycles() > b.cycles(); });
}

}  // namespace cubesim
