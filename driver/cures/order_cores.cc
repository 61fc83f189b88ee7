// Mends and adds flags between cores.
#include <algorithm>

#include "driver/cures/proposals.h"

namespace cubesim::cures {
namespace {

// The fewest ids that the vendor's documents give a core.
constexpr int kCrossIdsToOffer = 11;
// How many rounds ahead of its reader a writer is taken to run, at most.
constexpr int kMostRoundsAhead = 2;

bool has_cross_flags(const Version& version) { return !version.notation.cross_wait(0).empty(); }

// Whether another core may touch what the line does.
bool is_shared(const Version& version, const LineUse& use) {
  if (use.reads_gm || use.writes_gm) return true;
  return use.sync == Sync::kNone && shares_buffers(version.program.kernels[use.section.kernel]);
}

std::vector<int> lines_of(const Version& version, const Section& section) {
  return version.lines_where([&](const LineUse& use) { return use.section == section; });
}

std::vector<int> lines_of(const Version& version, const Counter& counter) {
  return version.lines_where([&](const LineUse& use) {
    return use.is_cross_flag() && use.receiver() == counter.section && use.ids[counter.id];
  });
}

// A set tells of what one pipe has done.
void propose_sets(const Version& version, const Section& sender, Scope scope, int id, Proposals& proposals) {
  const std::vector<int> all = lines_of(version, sender);
  Proposals at_the_end;
  for (const Pipe pipe : kEveryPipe) {
    const std::string set = version.notation.cross_set(pipe, id, scope);
    const auto works = [&](const LineUse& use) {
      return use.section == sender && use.pipe == pipe && is_shared(version, use);
    };
    for (const Span& span : version.outline.spans()) {
      if (!version.lines_in(span, works).empty()) proposals.push_back({after(span.last, set)});
    }
    if (!version.lines_where(works).empty()) at_the_end.push_back({after(version.closing(all).last, set)});
  }
  proposals.insert(proposals.end(), at_the_end.begin(), at_the_end.end());
}

void propose_waits(const Version& version, const Counter& counter, Proposals& proposals) {
  const auto is_held_back = [&](const LineUse& use) {
    return use.section == counter.section && (is_shared(version, use) || use.sync == Sync::kCrossSet);
  };
  // The later a core waits, the more it overlaps.
  const std::deque<Span>& spans = version.outline.spans();
  for (auto span = spans.rbegin(); span != spans.rend(); ++span) {
    if (!version.lines_in(*span, is_held_back).empty())
      proposals.push_back({before(span->first, version.notation.cross_wait(counter.id))});
  }
}

Edits joined(Edits edits, const Edits& more) {
  edits.insert(edits.end(), more.begin(), more.end());
  return edits;
}

class CoreOrderer {
 public:
  CoreOrderer(const Version& version, int writer, int reader)
      : version_(version),
        notation_(version.notation),
        writer_(writer),
        reader_(reader),
        writing_(version.tally.lines.at(writer)),
        reading_(version.tally.lines.at(reader)) {
    const Ids taken = version.taken_cross_ids(writing_.section.kernel);
    for (int id = 0; id < kCrossIdsToOffer; ++id) {
      if (!taken[id]) ids_.push_back(id);
    }
  }

  Proposals propose() const {
    if (ids_.size() < 2) return {};
    const Span& written = version_.outline.at(writer_)->outermost();
    const Span& read = version_.outline.at(reader_)->outermost();
    const Edits all_have_written = {
        after(written.last, notation_.cross_set(writing_.pipe, ids_[1], Scope::kAll)),
        after(written.last, notation_.cross_wait(ids_[1]))};
    if (writing_.section == reading_.section)
      return written.last < read.first ? Proposals{all_have_written} : Proposals();

    Proposals proposals;
    for (const Span* write = version_.outline.at(writer_); write != nullptr; write = write->parent) {
      for (const Span* use = version_.outline.at(reader_); use != nullptr; use = use->parent)
        propose_in_group(*write, *use, proposals);
    }
    proposals.push_back(all_have_written);
    proposals.push_back(joined(all_have_written, ready(written, read)));
    return proposals;
  }

 private:
  Edits ready(const Span& write, const Span& read) const {
    return {after(write.last, notation_.cross_set(writing_.pipe, ids_[0], Scope::kGroup)),
            before(read.first, notation_.cross_wait(ids_[0]))};
  }

  Edits taken(const Span& write, const Span& read, int rounds_ahead) const {
    const std::string set = notation_.cross_set(reading_.pipe, ids_[1], Scope::kGroup);
    const std::string wait = notation_.cross_wait(ids_[1]);
    Edits edits = {before(write.first, wait), after(read.last, set)};
    for (int round = 0; round < rounds_ahead; ++round) {
      edits.push_back(before(read.outermost().first, set));
      edits.push_back(after(write.outermost().last, wait));
    }
    return edits;
  }

  void propose_in_group(const Span& write, const Span& read, Proposals& proposals) const {
    proposals.push_back(ready(write, read));
    if (!write.in_a_loop() || !read.in_a_loop()) return;
    for (const Edits& also : {Edits(), ready(write, read)}) {
      for (int ahead = kMostRoundsAhead; ahead > 0; --ahead)
        proposals.push_back(joined(also, taken(write, read, ahead)));
    }
  }

  const Version& version_;
  const Notation& notation_;
  int writer_, reader_;
  const LineUse& writing_;
  const LineUse& reading_;
  std::vector<int> ids_;  // the free ones
};

}  // namespace

Proposals mend_counter(const Version& version, const Counter& counter) {
  if (!has_cross_flags(version)) return {};
  const Surplus& surplus = version.tally.counters.at(counter);
  const std::vector<int> lines = lines_of(version, counter);
  Proposals proposals = {{}};
  if (surplus.most > 0) propose_waits(version, counter, proposals);
  if (surplus.least < 0) {
    propose_sets(version, counter.section.other(), Scope::kGroup, counter.id, proposals);
    propose_sets(version, counter.section, Scope::kAll, counter.id, proposals);
  }
  if (Edits removal = version.removal_of(lines); !removal.empty()) proposals.push_back(std::move(removal));
  return proposals;
}

Edits priming_and_draining(const Version& version, const Counter& counter) {
  const auto found = version.tally.counters.find(counter);
  if (found == version.tally.counters.end()) return {};
  const int64_t surplus = found->second.most;
  if (surplus != found->second.least || std::abs(surplus) > kMostRoundsAhead) return {};
  const std::vector<int> own = lines_of(version, counter.section);
  if (surplus > 0 && !own.empty())
    return Edits(surplus, after(version.closing(own).last, version.notation.cross_wait(counter.id)));
  for (const int line : lines_of(version, counter)) {
    const LineUse& set = version.tally.lines.at(line);
    if (surplus >= 0 || set.sync != Sync::kCrossSet || !version.outline.at(line)->in_a_loop()) continue;
    return Edits(-surplus, before(version.outline.at(line)->outermost().first,
                                  version.notation.cross_set(set.pipe, counter.id, set.scope)));
  }
  return {};
}

Proposals order_cores(const Version& version, int one, int other) {
  const LineUse& first = version.tally.lines.at(one);
  const LineUse& second = version.tally.lines.at(other);
  if (!has_cross_flags(version) || one == other) return {};
  const bool in_a_buffer = first.writes_other_core || second.writes_other_core;
  // Two cores that store to the same bytes have no right order.
  if (!in_a_buffer && first.writes_gm && second.writes_gm) return {};
  if (in_a_buffer ? second.writes_other_core : second.writes_gm) std::swap(one, other);
  return CoreOrderer(version, one, other).propose();
}

}  // namespace cubesim::cures
