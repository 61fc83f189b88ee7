// A small number for every byte of device memory, 0 at first. It costs eight bytes for each stretch of bytes
// that share one, however the stretches come and go.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cubesim {

class GmShadow {
 public:
  using State = uint32_t;

  // Gives each stretch of [begin, end) the state that change(state, first, size) returns.
  template <class Change>
  void update(int64_t begin, int64_t end, Change&& change) {
    pages_.resize(std::max<size_t>(pages_.size(), (end - 1) / kPageSize + 1));
    for (int64_t page = begin / kPageSize; page * kPageSize < end; ++page) {
      const int64_t base = page * kPageSize;
      update_page(
          pages_[page], static_cast<int32_t>(std::max<int64_t>(begin - base, 0)),
          static_cast<int32_t>(std::min<int64_t>(end - base, kPageSize)),
          [&](State state, int64_t first, int64_t size) { return change(state, base + first, size); });
    }
  }

 private:
  // Small enough that making room in the middle of one stays cheap.
  static constexpr int32_t kPageSize = 4096;

  // It lasts up to the next one's start.
  struct Stretch {
    int32_t start;
    State state;
  };
  using Page = std::vector<Stretch>;

  template <class Change>
  void update_page(Page& page, int32_t begin, int32_t end, Change&& change) {
    if (page.empty()) page.push_back({0, 0});
    const auto first = std::ranges::upper_bound(page, begin, {}, &Stretch::start) - 1;
    const auto append = [&](int32_t start, State state) {
      if (replacement_.empty() || replacement_.back().state != state) replacement_.push_back({start, state});
    };
    replacement_.clear();
    if (first->start < begin) append(first->start, first->state);
    auto last = first;
    for (; last != page.end() && last->start < end; ++last) {
      const int32_t from = std::max(last->start, begin);
      const int32_t stretch_end = last + 1 == page.end() ? kPageSize : last[1].start;
      append(from, change(last->state, from, std::min(stretch_end, end) - from));
      if (stretch_end > end) append(end, last->state);
    }
    const auto reused = std::min<std::ptrdiff_t>(last - first, std::ssize(replacement_));
    const auto rest = std::copy_n(replacement_.begin(), reused, first);
    page.insert(page.erase(rest, last), replacement_.begin() + reused, replacement_.end());
  }

  std::vector<Page> pages_;
  Page replacement_;  // kept only for its storage
};

}  // namespace cubesim
