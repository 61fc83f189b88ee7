// Puts back the missing half of a flag between pipes.
#include <algorithm>

#include "driver/cures/proposals.h"

namespace cubesim::cures {
namespace {

std::vector<int> lines_of(const Version& version, const Channel& channel, const Ids& ids) {
  return version.lines_where([&](const LineUse& use) {
    return use.is_local_flag() && use.channel == channel && (use.ids & ids).any();
  });
}

// A line may serve several ids, and each of those may have lines of its own.
std::vector<int> whole_ring(const Version& version, const Channel& channel, Ids ids) {
  for (Ids known; known != ids;) {
    known = ids;
    for (const int line : lines_of(version, channel, known)) ids |= version.tally.lines.at(line).ids;
  }
  return lines_of(version, channel, ids);
}

// The other half stands in the same body as this one, beside work of the pipe that it runs on.
void propose_other_half(const Version& version, int line, int id, Proposals& proposals) {
  const LineUse& half = version.tally.lines.at(line);
  const Channel& channel = half.channel;
  const std::string same_id =
      version.notation.varying_id(version.draft.line(line)).value_or(std::to_string(id));
  const bool needs_wait = half.sync == Sync::kSetFlag;
  const Pipe pipe = needs_wait ? channel.to : channel.from;
  const int body = version.outline.at(line)->body;
  Proposals beside_data;
  Proposals beside_flags;
  for (const Span& span : version.outline.spans()) {
    if (span.body != body) continue;
    const auto on_pipe = [&](const LineUse& use) { return use.pipe == pipe; };
    const auto works = [&](const LineUse& use) { return on_pipe(use) && use.sync == Sync::kNone; };
    if (version.lines_in(span, on_pipe).empty()) continue;
    Proposals& list = version.lines_in(span, works).empty() ? beside_flags : beside_data;
    if (needs_wait) {
      list.push_back({before(span.first, version.notation.wait_flag(channel.from, channel.to, same_id))});
    } else {
      list.push_back({after(span.last, version.notation.set_flag(channel.from, channel.to, same_id))});
    }
  }
  proposals.insert(proposals.end(), beside_data.begin(), beside_data.end());
  proposals.insert(proposals.end(), beside_flags.begin(), beside_flags.end());
}

}  // namespace

Proposals mend_flag(const Version& version, const Channel& channel, int id) {
  const Ids ids = Ids().set(id);
  std::vector<int> lines = lines_of(version, channel, ids);
  // A loop that ran once hides that a half is missing in it, so loops come before priming and draining.
  std::ranges::stable_sort(lines, std::greater(),
                           [&](int line) { return version.outline.at(line)->depth(); });
  Proposals proposals;
  const auto propose_halves = [&](bool in_a_loop) {
    for (const int line : lines) {
      if (version.outline.at(line)->in_a_loop() == in_a_loop)
        propose_other_half(version, line, id, proposals);
    }
  };
  const bool only_lacks_ends = !version.tally.use_of(channel).stutters[id];
  const bool has_both_halves_in_loops =
      std::ranges::all_of(std::array{Sync::kSetFlag, Sync::kWaitFlag}, [&](Sync sync) {
        return std::ranges::any_of(lines, [&](int line) {
          return version.tally.lines.at(line).sync == sync && version.outline.at(line)->in_a_loop();
        });
      });
  if (only_lacks_ends && has_both_halves_in_loops) proposals.emplace_back();
  propose_halves(true);
  propose_halves(false);
  if (only_lacks_ends && !has_both_halves_in_loops) proposals.emplace_back();
  // What the flag was meant to order can then be ordered afresh.
  if (Edits removal = version.removal_of(whole_ring(version, channel, ids)); !removal.empty())
    proposals.push_back(std::move(removal));
  return proposals;
}

Edits priming_and_draining(const Version& version, const Channel& channel) {
  const ChannelUse use = version.tally.use_of(channel);
  Edits edits;
  for (size_t id = 0; id < use.used.size(); ++id) {
    if (!use.used[id] || use.stutters[id]) continue;
    const std::vector<int> lines = lines_of(version, channel, Ids().set(id));
    if (lines.empty()) continue;
    if (use.unprimed[id]) {
      edits.push_back(before(version.opening(lines).first,
                             version.notation.set_flag(channel.from, channel.to, std::to_string(id))));
    }
    if (use.undrained[id]) {
      edits.push_back(after(version.closing(lines).last,
                            version.notation.wait_flag(channel.from, channel.to, std::to_string(id))));
    }
  }
  return edits;
}

}  // namespace cubesim::cures
