#include "sim/checks/origins.h"

#include <limits>

namespace cubesim {

template <class Tell>
Label Origins::label_of(Cause cause, std::vector<Place> places, Tell&& tell) {
  if (const auto known = labels_.find({cause, places}); known != labels_.end()) return known->second;
  // The last few labels are kept for the first of each cause. Later ones then share a label with their like.
  constexpr size_t kKeptBack = 8;
  const auto first_of = [&](Cause wanted) {
    return static_cast<size_t>(
        std::ranges::find(origins_.begin() + 1, origins_.end(), wanted, &Origin::cause) - origins_.begin());
  };
  const size_t like = first_of(cause);
  const size_t vacant = first_of(Cause::kVacant);
  const bool is_new = like == origins_.size() || vacant < std::numeric_limits<Label>::max() - kKeptBack;
  const auto label = static_cast<Label>(is_new ? vacant : like);
  if (is_new) {
    Origin origin{cause, places, tell()};
    origins_.resize(std::max(origins_.size(), vacant + 1));
    origins_[vacant] = std::move(origin);
  }
  labels_.emplace(std::pair(cause, std::move(places)), label);
  return label;
}

void Origins::begin_next_launch() {
  labels_.clear();
  doubtful_.clear();
  for (Origin& origin : std::span(origins_).subspan(1)) {
    if (origin.cause != Cause::kPadding || !origin.stored) origin = {Cause::kVacant};
    // A finding's lines are all of one program.
    if (!origin.places.empty())
      origin.story += fmt::format(" in an earlier launch, of {}", origin.places[0].file);
    origin.places.clear();
  }
}

Label Origins::never_written(const CheckContext& context, const Started& reading, const Tile& tile) {
  const Issued& op = reading.op;
  const bool adds = op.accumulates() && tile == op.out();
  return label_of(adds ? Cause::kSumNotStarted : Cause::kNeverWritten, {op.site->place}, [&] {
    return fmt::format("{}, where line {} {} bytes that nothing wrote", context.describe(tile), op.line(),
                       adds ? "adds to" : "reads");
  });
}

Label Origins::wrong_pitch(const Started& reading, const Tile& tile, const Site& writer,
                           int64_t written_pitch, int64_t read_pitch) {
  return label_of(Cause::kWrongPitch, {writer.place, reading.op.site->place}, [&] {
    return fmt::format(
        "Line {} wrote {} at a pitch of {}, but line {} reads it at a pitch of {}, which scrambles it ({})",
        writer.place.line, title_of(tile.space), written_pitch, reading.op.line(), read_pitch,
        whereabouts(reading));
  });
}

Label Origins::padding(const CheckContext& context, const Site& writer, const Tile& window) {
  return label_of(Cause::kPadding, {writer.place}, [&] {
    return fmt::format("the padding of {}, beyond the [{}, {}] that line {} wrote", context.describe(window),
                       window.rows, window.cols, writer.place.line);
  });
}

Label Origins::unpushed(const Issued& pop) {
  return label_of(Cause::kPadding, {pop.site->place},
                  [&] { return fmt::format("bytes that line {} pops and nothing pushed", pop.line()); });
}

Label Origins::stray(const Issued& gather, const std::function<std::string()>& describe) {
  return label_of(Cause::kStrayIndex, {gather.site->place}, describe);
}

Label Origins::scratch(const CheckContext& context, const Issued& user, const Tile& tile) {
  return label_of(Cause::kScratch, {user.site->place}, [&] {
    return fmt::format("{}, which line {} uses as scratch", context.describe(tile), user.line());
  });
}

Label Origins::summed(Label padding, const Issued& sum) {
  std::vector<Place> places = origins_[padding].places;
  places.push_back(sum.site->place);
  return label_of(Cause::kSummedPadding, places, [&] {
    return fmt::format("{}, which line {} takes into its sums", origins_[padding].story, sum.line());
  });
}

std::string Origins::cure(const Origin& origin) {
  const bool pto = !origin.places.empty() && is_pto(origin.places[0]);
  switch (origin.cause) {
    case Cause::kVacant:
    case Cause::kNeverWritten: break;
    case Cause::kSumNotStarted:
      return pto ? "Start the sum with the form that has no `.acc`." : "Start the sum with `init`.";
    case Cause::kPadding: return "Store only the valid part, unless nothing reads the rest.";
    case Cause::kScratch:
      return "Give the scratch tile bytes of its own, or those of a tile that is no longer needed.";
    case Cause::kStrayIndex: return "Correct or clamp it.";
    case Cause::kSummedPadding:
      return fmt::format("Shrink the sum to the valid extent, or zero the padding with `{}`.",
                         pto ? "pto.tfillpad" : "fill");
    case Cause::kWrongPitch:
      return fmt::format(
          "An mmad packs its tiles to their valid extents, rounded up to whole fractals. {}",
          pto ? "Make the box that size, or give the tile compact=1 where the operation obeys it."
              : "Give both the same shape.");
  }
  return "Check its address, and that the data is brought there first.";
}

void Origins::report(const CheckContext& context, const Started& leaving, const Patch& patch) {
  report_to(context.findings, context, leaving, patch);
}

Label Origins::report_later(const CheckContext& context, const Started& storing, const Patch& patch) {
  const Issued& op = storing.op;
  DoubtfulStores& stores = doubtful_[op.out().argument];
  stores.windows.assign(op.out(), true);
  report_to(stores.findings, context, storing, patch);
  const Label label = label_of(Cause::kPadding, {op.site->place}, [&] {
    return fmt::format("the unwritten bytes that line {} stored", op.line());
  });
  origins_[label].stored = true;
  return label;
}

void Origins::note_load(const Tile& source) {
  const auto found = doubtful_.find(source.argument);
  if (found != doubtful_.end() && !found->second.loaded_again)
    found->second.loaded_again = !found->second.windows.all(source, false);
}

void Origins::report_to(Findings& findings, const CheckContext& context, const Started& leaving,
                        const Patch& patch) {
  Origin& origin = origins_[patch.label];
  origin.stored = true;
  const Issued& op = leaving.op;
  const bool harmless = origin.cause == Cause::kPadding;
  const bool scrambled = origin.cause == Cause::kWrongPitch;
  std::vector<Place> places = origin.places;
  places.push_back(op.site->place);
  const auto describe = [&] {
    const Tile& end = op.out() ? op.out() : op.a();
    const std::string name =
        end.space == Space::kGm ? context.buffers[end.argument].name : title_of(end.space);
    if (scrambled || origin.cause == Cause::kStrayIndex)
      return fmt::format("{}, and line {} {} '{}'. {}", origin.story, op.line(),
                         op.out() ? "stores the outcome to" : "reads the outcome from", name, cure(origin));
    const std::string exit =
        !op.out() ? fmt::format("reads an undefined value from '{}'", name)
                  : fmt::format("stores undefined values to '{}', in [{}, {}] at [{}, {}] of its window",
                                name, patch.rows, patch.cols, patch.row, patch.col);
    return fmt::format(
        "Line {} {} ({}). They come from {}. {}", op.line(), exit, whereabouts(leaving), origin.story,
        harmless && !op.out() ? "Read only valid elements, unless nothing uses this one." : cure(origin));
  };
  FindingKind kind = origin.cause == Cause::kStrayIndex ? FindingKind::kBounds : FindingKind::kUnwritten;
  if (scrambled) kind = FindingKind::kPitch;
  findings.add(kind, harmless ? Severity::kWarning : Severity::kError, places, describe);
}

void Origins::report_unstored(Findings& findings) const {
  if (origins_.size() > 1) findings.let_pass(FindingKind::kUnwritten);
  for (const auto& [argument, stores] : doubtful_) {
    const Severity severity = stores.loaded_again ? Severity::kWarning : Severity::kError;
    const std::string excuse =
        stores.loaded_again
            ? " The kernel loads this store again, so they are taken for the padding of a workspace."
            : "";
    for (const Finding& one : stores.findings.sorted()) {
      for (int64_t i = 0; i < one.count; ++i)
        findings.add(one.kind, severity, one.places, [&] { return one.message + excuse; });
    }
  }
  for (const Origin& origin : origins_) {
    if (origin.cause != Cause::kWrongPitch || origin.stored) continue;
    findings.add(FindingKind::kPitch, Severity::kWarning, origin.places,
                 [&] { return fmt::format("{}. {}", origin.story, cure(origin)); });
  }
}

}  // namespace cubesim
