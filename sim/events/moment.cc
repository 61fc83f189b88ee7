#include "sim/events/moment.h"

namespace cubesim {
namespace {

// Short chains stay in the host's cache. Each fold copies the totals, so many of those make them longer.
constexpr int kShortChain = 32, kLongChain = 4096;

void charge(CriticalPath& path, Spender spender, Doing doing, Cycles cycles) {
  spender.doing = doing;
  if (cycles != Cycles()) path[spender] += cycles;
}

}  // namespace

LinkPool::LinkPool() : pool(sizeof(Link)) {}

Moment Link::begin(LinkPool& pool, const Moment& start, const Spender& spender,
                   const Transferring* transferring, OpId id) {
  if (start.after && start.after->room_ == 0) start.after->fold();
  void* place = pool.malloc();
  if (place == nullptr) throw std::bad_alloc();
  Link* link = new (place) Link(start, spender);
  link->pool_ = &pool;
  link->id_ = id;
  if (transferring != nullptr) link->transferring_ = *transferring;
  link->room_ = start.after ? start.after->room_ - 1 : kShortChain;
  return {start.time, link};
}

// A loop, as a chain may be too long for the stack.
void Link::give_back(Link* link) {
  while (link != nullptr) {
    Link* earlier = link->start_.after.detach();
    LinkPool& pool = *link->pool_;
    link->~Link();
    pool.free(link);
    link = earlier != nullptr && --earlier->holders_ == 0 ? earlier : nullptr;
  }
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
  const Link* oldest = this;
  while (oldest != nullptr && !oldest->folded_) oldest = oldest->start_.after.get();
  CriticalPath path = oldest != nullptr ? *oldest->folded_ : CriticalPath();
  for (const Link* link = this; link != oldest; link = link->start_.after.get())
    add_stretches(link->start_, link->spender_, path);
  room_ = std::clamp(2 * static_cast<int>(path.size()), kShortChain, kLongChain);
  folded_ = std::make_unique<CriticalPath>(std::move(path));
  start_.after.reset();
}

CriticalPath Link::path_to(const Moment& end) {
  Link last(end, {.on_vector_core = end.after && end.after->spender_.on_vector_core});
  last.fold();
  return *last.folded_;
}

}  // namespace cubesim
