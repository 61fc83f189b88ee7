#include "sim/events/moment.h"

namespace cubesim {
namespace {

constexpr int kDeepestChain = 256;

void charge(CriticalPath& path, Spender spender, Doing doing, Cycles cycles) {
  spender.doing = doing;
  if (cycles != Cycles()) path[spender] += cycles;
}

}  // namespace

Link::~Link() = default;

Moment Link::begin(const Moment& start, const Spender& spender, const Transferring* transferring, OpId id) {
  const boost::intrusive_ptr<Link> link(new Link(start, spender));
  link->id_ = id;
  if (transferring != nullptr) link->transferring_ = *transferring;
  if (start.after) {
    if (start.after->depth_ >= kDeepestChain) start.after->fold();
    link->depth_ = start.after->depth_ + 1;
  }
  return {start.time, link};
}

void Link::add_own(Cycles cycles, CriticalPath& path) const {
  const auto take = [&](Doing doing, Cycles most) {
    const Cycles taken = std::min(most, cycles);
    charge(path, spender_, doing, taken);
    cycles = cycles - taken;
  };
  if (transferring_.length > Cycles())
    take(Doing::kLatency, std::max(cycles - transferring_.length, Cycles()));
  take(Doing::kHbmQueue, transferring_.held_up.at_hbm);
  take(Doing::kL2Queue, transferring_.held_up.at_l2);
  take(Doing::kSharedLines, transferring_.held_up.by_sharing);
  take(spender_.doing, cycles);
}

// Flags and issue are charged to the line of the instruction that had to wait for them, which is `next`.
void Link::add_stretches(const Moment& end, const Spender& next, CriticalPath& path) {
  charge(path, next, Doing::kFlag, end.signalling);
  charge(path, {next.line, Pipe::kScalar, next.on_vector_core}, Doing::kIssue, end.issuing);
  if (end.after) end.after->add_own(end.time - end.signalling - end.issuing - end.after->start_.time, path);
}

void Link::fold() {
  CriticalPath path;
  const Link* link = this;
  for (; link != nullptr && !link->folded_; link = link->start_.after.get())
    add_stretches(link->start_, link->spender_, path);
  if (link != nullptr) {
    for (const auto& [spender, cycles] : *link->folded_) path[spender] += cycles;
  }
  folded_ = std::make_unique<CriticalPath>(std::move(path));
  start_.after.reset();
  depth_ = 0;
}

CriticalPath Link::path_to(const Moment& end) {
  Link last(end, {.on_vector_core = end.after && end.after->spender_.on_vector_core});
  last.fold();
  return *last.folded_;
}

}  // namespace cubesim
