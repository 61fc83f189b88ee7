#include "driver/what_if/close_call.h"

#include "driver/advice/limits.h"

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

void settle_close_call(Report& report, FieldTrials& trials, Author author) {
  if (!can_be_timed_again(report, trials.kept) || report.lines().empty()) return;
  if (!trials.setup.what_if && !is_short(report)) return;
  std::vector<Limit> rivals = limits_of(report);
  const double least = kClose * rivals[0].gain;
  std::erase_if(rivals, [&](const Limit& limit) { return least > 0 && limit.gain < least; });
  if (rivals.size() < 2) return;
  rivals.resize(std::min(rivals.size(), kMostRivals));
  std::string slowest;
  double best_us = report.time_us();
  for (const Limit& rival : rivals) {
    const std::optional<double> time_us = trials.time_us(rival.field, rival.factor);
    if (!time_us || *time_us >= best_us) continue;
    best_us = *time_us;
    slowest = rival.field;
  }
  add_verdict(report, trials.setup.chip, true, author, slowest);
}

}  // namespace cubesim
