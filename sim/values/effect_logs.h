// Values follow time without keeping step with it. Each cube core and its vector cores share a bounded log of
// effects, which host threads apply in batches, so one core's buffers stay in the host's cache for a while.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "base/storage.h"
#include "models/chip.h"
#include "sim/events/events.h"
#include "sim/values/deferred_copies.h"

namespace cubesim {

class EffectLogs {
 public:
  EffectLogs(const Chip& chip, int groups, std::vector<uint8_t*> arguments, int threads);
  ~EffectLogs();

  void append(const CoreId& core, const Op& op);
  // Appends the setting of a window of the core's own buffers to one value.
  void fill(const CoreId& core, const Tile& tile, double value);
  // The core's buffers, with all that has been appended applied.
  const Memories& caught_up(const CoreId& core);
  // Applies all that has been appended, for one group or for all.
  void drain(int group);
  void drain();
  // Drains for the last time: only GM is brought up to date, as nothing can read the cores' buffers again.
  void finish();
  // Drains, so that only later effects see the new bytes.
  void move_argument(size_t argument, uint8_t* bytes);
  // From here on each effect is applied as it comes, and no copy is put off. For cores that race in GM, whose
  // order matters.
  void go_serial();
  // From here on no effect is applied at all.
  void discard_effects() { discarding_ = true; }

 private:
  struct Effect {
    Op op;
    int vector;
    bool is_product;
  };
  // Its places are used again and again, so that an Op's operands need no new memory.
  struct Batch {
    std::vector<Effect> places;
    size_t used = 0;
    std::vector<Factors> factors;  // of each product
  };
  struct Log {
    Storage buffers;
    std::vector<Memories> views;  // of the cube core, then of each vector core
    std::optional<DeferredCopies> copies;
    Batch open;
    std::deque<Batch> closed;
    bool busy = false;
  };

  void record(const CoreId& core, const Op& op, const Factors* factors = nullptr);
  static void apply(const Batch& batch, const Log& log);
  void close(int group);
  // Applies the oldest batch of `group`, or of any free log if that is negative. Returns false if there is
  // none.
  bool apply_one(std::unique_lock<std::mutex>& lock, int group);
  void help_until(int group, const std::function<bool()>& enough);

  std::vector<uint8_t*> arguments_;
  std::vector<Log> logs_;
  bool serial_ = false, discarding_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<int> waiting_;             // the group of each closed batch, oldest first
  std::atomic<size_t> unfinished_ = 0;  // changed only under the mutex
  std::vector<Batch> spare_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

}  // namespace cubesim
