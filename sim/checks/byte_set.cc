#include "sim/checks/byte_set.h"

#include <algorithm>

namespace cubesim {
namespace {

// Calls ends(word, mask) for the first and last word of each run, and middle(first, end) for those between.
template <class Ends, class Middle>
void for_each_word(const Geometry& geometry, Ends&& ends, Middle&& middle) {
  geometry.for_each_runs([&](const Runs& runs) {
    for (int64_t i = 0; i < runs.count; ++i) {
      const int64_t first = runs.start + i * runs.stride;
      const int64_t last = first + runs.length - 1;
      const uint64_t head = ~uint64_t{0} << (first & 63);
      const uint64_t tail = ~uint64_t{0} >> (63 - (last & 63));
      if (first >> 6 == last >> 6) {
        ends(first >> 6, head & tail);
        continue;
      }
      ends(first >> 6, head);
      middle((first >> 6) + 1, last >> 6);
      ends(last >> 6, tail);
    }
  });
}

}  // namespace

void ByteSet::assign(const Tile& tile, bool value) {
  if (tile.empty() || (value && tile == last_set_)) return;
  last_set_ = value ? tile : Tile();
  const Geometry geometry(tile);
  if (value && in_full_words(geometry)) return;
  words_.resize(std::max<size_t>(words_.size(), ceil_div(geometry.end_byte(), 64)));
  const uint64_t pattern = value ? ~uint64_t{0} : 0;
  for_each_word(
      geometry,
      [&](int64_t word, uint64_t mask) { words_[word] = (words_[word] & ~mask) | (pattern & mask); },
      [&](int64_t first, int64_t end) { std::fill(&words_[first], &words_[end], pattern); });
  if (!value) full_words_ = std::min(full_words_, geometry.first_byte() / 64);
  while (full_words_ < std::ssize(words_) && words_[full_words_] == ~uint64_t{0}) ++full_words_;
}

bool ByteSet::all(const Tile& tile, bool value) const {
  if (value && tile == last_set_) return true;
  const Geometry geometry(tile);
  if (value && in_full_words(geometry)) return true;
  const uint64_t pattern = value ? ~uint64_t{0} : 0;
  const int64_t size = std::ssize(words_);
  uint64_t different = 0;
  for_each_word(
      geometry,
      [&](int64_t word, uint64_t mask) { different |= ((word < size ? words_[word] : 0) ^ pattern) & mask; },
      [&](int64_t first, int64_t end) {
        uint64_t seen = end > size ? pattern : 0;
        for (int64_t word = first; word < std::min(end, size); ++word) seen |= words_[word] ^ pattern;
        different |= seen;
      });
  return different == 0;
}

}  // namespace cubesim
