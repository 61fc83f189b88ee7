// Orders two lines of one core with new flags or a barrier. Every new wait follows its set in the program's
// order, so a run that these make clean computes what the text says.
#include <algorithm>

#include "driver/cures/proposals.h"

namespace cubesim::cures {
namespace {

// The vendor's software keeps the last two ids for itself.
constexpr int kIdsToOffer = 6;
constexpr int64_t kMostSlots = 4;

// An expression that tells a buffer's slots apart, and the values that it takes.
struct Slot {
  std::string text;
  Ids values;
};

// Such as `slot` or `k / 64 % 2` in an address.
void find_slots(const Expr& expr, std::vector<Slot>& slots) {
  if (expr.constant()) return;
  const int64_t count = expr.is_variable()                  ? 2
                        : expr.op() == Operator::kRemainder ? expr.operands()[1].constant().value_or(0)
                                                            : 0;
  if (count > 1 && count <= kMostSlots) return slots.push_back({expr.text(), Ids((1U << count) - 1)});
  for (const Expr& operand : expr.operands()) find_slots(operand, slots);
}

class Orderer {
 public:
  Orderer(const Version& version, const Chip& chip, int one, int other)
      : version_(version),
        notation_(version.notation),
        chip_(chip),
        one_(one),
        other_(other),
        forward_{use(one).section, use(one).pipe, use(other).pipe},
        backward_{forward_.section, forward_.to, forward_.from} {}

  std::vector<PipeProposal> propose() {
    if (forward_.from == forward_.to) {
      const std::string barrier = notation_.barrier(forward_.to);
      propose_before_each({barrier}, {barrier});
      return std::move(proposals_);
    }
    const auto [first, last] = lines_of_like_races();
    propose_flags(first.front(), first.back(), last.front(), last.back());
    if (first.size() + last.size() > 2) propose_flags(one_, one_, other_, other_);
    propose_before_each(full_stop(backward_), full_stop(forward_));
    return std::move(proposals_);
  }

 private:
  const LineUse& use(int line) const { return version_.tally.lines.at(line); }

  // One flag can serve all the races between these two pipes in one body, such as those on A and on B.
  std::pair<std::vector<int>, std::vector<int>> lines_of_like_races() const {
    const auto body_of = [&](int one, int other) {
      const Span* span = version_.outline.siblings(one, other).first;
      return span != nullptr ? span->body : -1;
    };
    std::vector<int> first = {one_};
    std::vector<int> last = {other_};
    for (const Finding& finding : version_.findings) {
      if (finding.kind != FindingKind::kRace) continue;
      const int one = finding.places.front().line;
      const int other = finding.places.back().line;
      if (use(one).pipe != forward_.from || use(other).pipe != forward_.to) continue;
      if (body_of(one, other) != body_of(one_, other_) || (one == one_ && other == other_)) continue;
      if (one >= std::ranges::min(last) || other <= std::ranges::max(first)) continue;
      first.push_back(one);
      last.push_back(other);
    }
    std::ranges::sort(first);
    std::ranges::sort(last);
    return {first, last};
  }

  // How far up the ids must move to be free, if they can be.
  std::optional<int> room_for(const Channel& channel, const Ids& ids) const {
    if (!chip_.has_flag(channel.section.kind, channel.from, channel.to)) return std::nullopt;
    const Ids taken = version_.taken_ids(channel);
    for (int shift = 0; (ids << shift >> kIdsToOffer).none(); ++shift) {
      if ((ids << shift & taken).none()) return shift;
    }
    return std::nullopt;
  }

  std::optional<std::string> free_id(const Channel& channel) const {
    const std::optional<int> id = room_for(channel, Ids(1));
    return id ? std::optional(std::to_string(*id)) : std::nullopt;
  }

  std::vector<Slot> slots_in(int body) const {
    std::vector<Slot> slots;
    for (const auto& [line, flag] : version_.tally.lines) {
      if (!flag.is_local_flag() || flag.ids.count() < 2 || version_.outline.at(line)->body != body) continue;
      if (const auto id = notation_.varying_id(version_.draft.line(line)))
        slots.insert(flag.channel == forward_ ? slots.begin() : slots.end(), {*id, flag.ids});
    }
    if (!notation_.has_expressions()) return slots;
    std::vector<Slot> own;
    version_.for_each_instruction_of(forward_.section, [&](const Instruction& instruction, int line) {
      for (const auto& [role, tile] : instruction.tiles) {
        if (line == one_ && tile.space != Space::kGm && role == &Role::kOut) find_slots(tile.address, own);
      }
    });
    slots.insert(slots.begin(), own.begin(), own.end());
    return slots;
  }

  // A ring with an id for each slot keeps the overlap that double buffering is for.
  std::vector<std::string> ring_ids(int body) const {
    std::vector<std::string> ids;
    if (!chip_.has_flag(backward_.section.kind, backward_.from, backward_.to)) return ids;
    const auto offer = [&](const std::string& id) {
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    };
    for (const Slot& slot : slots_in(body)) {
      // Ids that are taken may be primed and drained for just this ring.
      offer(slot.text);
      const int shift = room_for(backward_, slot.values).value_or(0);
      const bool is_name = is_identifier(slot.text);
      if (shift > 0 && notation_.has_expressions())
        offer(fmt::format("{} + {}", shift, is_name ? slot.text : "(" + slot.text + ")"));
    }
    if (const auto id = free_id(backward_)) offer(*id);
    return ids;
  }

  // The first pipe's lines run from `first_begin` to `first_end`, and the second's follow.
  void propose_flags(int first_begin, int first_end, int second_begin, int second_end) {
    const auto [writer, reader] = version_.outline.siblings(first_end, second_begin);
    if (writer == nullptr) return;
    Edits forward;
    if (const auto id = free_id(forward_)) {
      forward = {after(writer->last, notation_.set_flag(forward_.from, forward_.to, *id)),
                 before(reader->first, notation_.wait_flag(forward_.from, forward_.to, *id))};
      proposals_.push_back({forward, {}});
    }
    const auto [opening, closing] = version_.outline.siblings(first_begin, second_end);
    if (opening == nullptr || !opening->in_a_loop()) return;
    std::vector<PipeProposal> both_ways;
    for (const std::string& id : ring_ids(opening->body)) {
      Edits ring = {before(opening->first, notation_.wait_flag(backward_.from, backward_.to, id)),
                    after(closing->last, notation_.set_flag(backward_.from, backward_.to, id))};
      proposals_.push_back({ring, {backward_}});
      ring.insert(ring.end(), forward.begin(), forward.end());
      if (!forward.empty()) both_ways.push_back({ring, {backward_}});
    }
    proposals_.insert(proposals_.end(), both_ways.begin(), both_ways.end());
  }

  // Holds one pipe until the other has finished all that it was given.
  std::vector<std::string> full_stop(const Channel& channel) const {
    const auto id = free_id(channel);
    if (!id) return {notation_.barrier(Pipe::kAll)};
    return {notation_.set_flag(channel.from, channel.to, *id),
            notation_.wait_flag(channel.from, channel.to, *id)};
  }

  // In a loop either line may be the later one, or each in turn.
  void propose_before_each(const std::vector<std::string>& for_one,
                           const std::vector<std::string>& for_other) {
    const auto put = [&](const std::vector<std::string>& texts, int line, Edits edits) {
      for (const std::string& text : texts) edits.push_back(before(version_.outline.at(line)->first, text));
      return edits;
    };
    proposals_.push_back({put(for_other, other_, {}), {}});
    if (one_ == other_) return;
    proposals_.push_back({put(for_one, one_, {}), {}});
    proposals_.push_back({put(for_other, other_, put(for_one, one_, {})), {}});
  }

  const Version& version_;
  const Notation& notation_;
  const Chip& chip_;
  int one_, other_;
  Channel forward_, backward_;
  std::vector<PipeProposal> proposals_;
};

}  // namespace

std::vector<PipeProposal> order_pipes(const Version& version, const Chip& chip, int one, int other) {
  if (version.tally.lines.at(one).section != version.tally.lines.at(other).section) return {};
  return Orderer(version, chip, one, other).propose();
}

}  // namespace cubesim::cures
