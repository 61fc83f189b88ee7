#include "driver/what_if/close_call.h"

#include "driver/advice/limits.h"
#include "driver/what_if/rerun.h"

namespace cubesim {
namespace {

constexpr int64_t kMostInstructions = 20'000;
constexpr size_t kMostRivals = 4;
// A rival's estimated gain is at least this share of the favourite's.
constexpr double kClose = 0.3;

}  // namespace

bool is_short(const Report& report) {
  int64_t instructions = 0;
  for (const pb::LineReport& line : report.lines()) instructions += line.count();
  return instructions <= kMostInstructions;
}

std::optional<double> time_with_field(const KeptLaunches& kept, const Setup& setup, const std::string& field,
                                      const std::string& value) {
  ChipFile fields = setup.chip_fields;
  try {
    fields.set(field, value);
    const Chip chip = fields.chip();
    return time_again(kept, setup, {.chip = &chip});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void settle_close_call(Report& report, const KeptLaunches& kept, const Setup& setup, Author author) {
  if (kept.launches().empty() || report.lines().empty() || !is_short(report) ||
      std::ranges::any_of(report.findings(), is_error))
    return;
  std::vector<Limit> rivals = limits_of(report);
  const double least = kClose * rivals[0].gain;
  std::erase_if(rivals, [&](const Limit& limit) { return least > 0 && limit.gain < least; });
  if (rivals.size() < 2) return;
  rivals.resize(std::min(rivals.size(), kMostRivals));
  std::string slowest;
  double best_us = report.time_us();
  for (const Limit& rival : rivals) {
    const std::string value = fmt::format("{}", setup.chip_fields.number(rival.field) * rival.factor);
    const std::optional<double> time_us = time_with_field(kept, setup, rival.field, value);
    if (!time_us || *time_us >= best_us) continue;
    best_us = *time_us;
    slowest = rival.field;
  }
  add_verdict(report, setup.chip, true, author, slowest);
}

}  // namespace cubesim
