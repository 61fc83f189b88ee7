#include "sim/checks/written.h"

#include <bit>

#include "base/error.h"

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

bool in_l0(const Tile& tile) {
  return tile.space >= Space::kL0a && tile.space <= Space::kL0c && is_fractal(tile.layout);
}

// The lines in a column of fractals; for zZ, the elements in a row of them.
int64_t fractal_pitch(const Tile& tile) {
  if (tile.pitch != 0) return tile.pitch;
  return tile.layout == Layout::kNz || tile.layout == Layout::kNn ? tile.padded_rows() : tile.padded_cols();
}

Tile element_at(Tile tile, int64_t row, int64_t col) {
  tile.row += row;
  tile.col += col;
  return tile.with_extents(1, 1);
}

}  // namespace

void ByteSet::assign(const Tile& tile, bool value) {
  if (tile.empty() || (value && tile == last_set_)) return;
  last_set_ = value ? tile : Tile();
  const Geometry geometry(tile);
  words_.resize(std::max<size_t>(words_.size(), ceil_div(geometry.end_byte(), 64)));
  const uint64_t pattern = value ? ~uint64_t{0} : 0;
  for_each_word(
      geometry,
      [&](int64_t word, uint64_t mask) { words_[word] = (words_[word] & ~mask) | (pattern & mask); },
      [&](int64_t first, int64_t end) { std::fill(&words_[first], &words_[end], pattern); });
}

bool ByteSet::all(const Tile& tile, bool value) const {
  if (value && tile == last_set_) return true;
  const uint64_t pattern = value ? ~uint64_t{0} : 0;
  const int64_t size = std::ssize(words_);
  uint64_t different = 0;
  for_each_word(
      Geometry(tile),
      [&](int64_t word, uint64_t mask) { different |= ((word < size ? words_[word] : 0) ^ pattern) & mask; },
      [&](int64_t first, int64_t end) {
        uint64_t seen = end > size ? pattern : 0;
        for (int64_t word = first; word < std::min(end, size); ++word) seen |= words_[word] ^ pattern;
        different |= seen;
      });
  return different == 0;
}

void WrittenBytes::carry(const Op& op) {
  const Tile from = op.touched(Role::kA);
  const Tile to = op.touched(Role::kOut);
  const ByteSet& source = written_[from.space];
  ByteSet& target = written_[to.space];
  if (source.all(from, true)) return target.assign(to, true);
  target.assign(to, false);
  // The usual ragged tile has its data in one corner.
  const auto written_along = [&](bool down) {
    int64_t known = 0;
    for (auto stride = static_cast<int64_t>(std::bit_floor<uint64_t>(down ? from.rows : from.cols));
         stride > 0; stride /= 2) {
      const int64_t last = known + stride - 1;
      if (last < (down ? from.rows : from.cols) &&
          source.all(element_at(from, down ? last : 0, down ? 0 : last), true))
        known += stride;
    }
    return known;
  };
  const int64_t rows = written_along(true);
  const int64_t cols = written_along(false);
  if (source.all(from.with_extents(rows, cols), true) &&
      source.all(element_at(from, rows, 0).with_extents(from.rows - rows, from.cols), false) &&
      source.all(element_at(from, 0, cols).with_extents(rows, from.cols - cols), false)) {
    return target.assign(to.with_extents(rows, cols), true);
  }
  for (int64_t row = 0; row < from.rows; ++row) {
    for (int64_t col = 0; col < from.cols; ++col) {
      if (source.all(element_at(from, row, col), true)) target.assign(element_at(to, row, col), true);
    }
  }
}

void WrittenBytes::check_pitch(const Started& started, const Tile& tile) {
  const auto last = last_writes_[tile.space].find(tile.address);
  if (last == last_writes_[tile.space].end() || last->second.pitch == fractal_pitch(tile)) return;
  const Geometry geometry(tile);
  if (fractals_follow_lines(tile.layout) ? geometry.outers() <= kFractalLines
                                         : geometry.inners() <= geometry.width())
    return;
  context_.findings.add(FindingKind::kPitch, Severity::kWarning,
                        {last->second.site->place, started.op.site->place}, [&] {
                          return fmt::format(
                              "Line {} wrote {} at a pitch of {}, but line {} reads it at a pitch of {}, "
                              "which scrambles it ({}). "
                              "An mmad "
                              "packs its tiles to their valid extents, rounded up to whole fractals. Give "
                              "both the same shape (in "
                              ".pto, compact=1).",
                              last->second.site->place.line, title_of(tile.space), last->second.pitch,
                              started.op.line(), fractal_pitch(tile), whereabouts(started));
                        });
}

void WrittenBytes::demand(const Started& started, const Tile& tile) {
  if (!tile || tile.empty() || tile.space == Space::kGm) return;
  if (in_l0(tile)) check_pitch(started, tile);
  if (written_[tile.space].all(tile, true)) return;
  const bool nothing = written_[tile.space].all(tile, false);
  context_.findings.add(
      FindingKind::kUnwritten, nothing ? Severity::kError : Severity::kWarning, {started.op.site->place},
      [&] {
        const std::string cure =
            started.op.accumulates() && &tile == &started.op.out() ? "Start the sum with init=1."
            : nothing
                ? "Check its address, that the data was loaded and moved there, and the flags before it."
                : "Shrink the valid region, or fill the padding.";
        return fmt::format("{} uses [{}, {}] of {}, {} ({}). {}", started.op.def->name, tile.rows, tile.cols,
                           context_.describe(tile),
                           nothing ? "which nothing wrote" : "and so takes in padding that nothing wrote",
                           whereabouts(started), cure);
      });
}

void WrittenBytes::check(const Started& started) {
  const Issued& op = started.op;
  const Tile& out = op.out();
  if (op.def->flow == Flow::kCopy && op.a().space == Space::kL1) {
    carry(op);
  } else {
    for (const auto& [role, use] : op.operands) {
      if (use.access == Access::kRead || use.access == Access::kUpdate) demand(started, use.tile);
    }
    if (!out || out.space == Space::kGm) return;
    const Tile touched = op.touched(Role::kOut);
    const bool leaves_padding = op.def->flow == Flow::kProduct && touched.size() != out.size();
    if (leaves_padding && !op.accumulates()) written_[out.space].assign(touched, false);
    written_[out.space].assign(leaves_padding ? out : touched, true);
  }
  if (in_l0(out)) last_writes_[out.space][out.address] = {fractal_pitch(out), op.site};
}

}  // namespace cubesim
