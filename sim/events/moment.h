// A time, with the chain of instructions that made it no earlier. The chain of a run's end is its critical
// path.
#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/pool/pool.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <memory>

#include "base/units.h"
#include "isa/op/pipe.h"

namespace cubesim {

// What a stretch of the critical path is spent on.
enum class Doing : uint8_t {
  kWork,
  kHbmQueue,
  kL2Queue,
  kSharedLines,  // taking turns with other cores
  kLatency,      // of GM
  kIssue,
  kFlag,
  kLaunch,  // of a later kernel
};

struct Spender {
  int line = 0;
  Pipe pipe = Pipe::kScalar;
  bool on_vector_core = false;
  Doing doing = Doing::kWork;

  auto operator<=>(const Spender&) const = default;
};
using CriticalPath = boost::container::flat_map<Spender, Cycles>;

// How much longer a GM transfer took than it would have alone.
struct HeldUp {
  Cycles at_hbm, at_l2, by_sharing;
};

// The `serial`th data instruction of a pipe, counting from 1. Serial 0 stands for none.
struct OpId {
  int16_t core = 0;
  Pipe pipe = Pipe::kScalar;
  uint32_t serial = 0;
};

class Link;

struct Moment {
  Cycles time;
  boost::intrusive_ptr<Link> after;  // the last instruction to hold it back, if the run keeps chains
  Cycles issuing, signalling;        // since that one

  void no_earlier_than(const Moment& other) {
    if (other.time > time) *this = other;
  }
  // These three are later: by more of the same instruction, by a flag, and by the scalar unit's statements.
  Moment operator+(Cycles more) const { return {time + more, after, issuing, signalling}; }
  Moment signalled(Cycles delay) const { return {time + delay, after, issuing, signalling + delay}; }
  void issue_for(Cycles cycles) {
    time += cycles;
    issuing += cycles;
  }
};

// Where links live. It must outlive every moment that leads to one.
class LinkPool : public boost::pool<> {
 public:
  LinkPool();
};

// One instruction of a chain. It lives for as long as some moment leads back to it.
class Link {
 public:
  // Only for a GM transfer: it holds its pipe for `length`, and what comes after that is latency.
  struct Transferring {
    Cycles length;
    HeldUp held_up;
  };

  // The moment at which it starts, as the first of its own.
  static Moment begin(LinkPool& pool, const Moment& start, const Spender& spender,
                      const Transferring* transferring = nullptr, OpId id = {});
  // The last instruction to hold the moment back.
  static OpId cause_of(const Moment& moment) { return moment.after ? moment.after->id_ : OpId(); }
  // The stretches add up to `end.time`.
  static CriticalPath path_to(const Moment& end);

  friend void intrusive_ptr_add_ref(Link* link) { ++link->holders_; }
  friend void intrusive_ptr_release(Link* link) {
    if (--link->holders_ == 0) [[unlikely]]
      give_back(link);
  }

 private:
  Link(Moment start, const Spender& spender) : start_(std::move(start)), spender_(spender) {}

  static void give_back(Link* link);
  static void add_stretches(const Moment& end, const Spender& next, CriticalPath& path);
  void add_own(Cycles cycles, CriticalPath& path) const;
  void fold();

  int holders_ = 0;
  int room_ = 0;  // for this many more links, before the chain is folded
  OpId id_;
  Moment start_;
  Spender spender_;
  LinkPool* pool_ = nullptr;
  std::unique_ptr<CriticalPath> folded_;  // the links behind it, so that memory does not grow with the run
  Transferring transferring_;
};

}  // namespace cubesim
