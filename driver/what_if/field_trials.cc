#include "driver/what_if/field_trials.h"

#include "driver/what_if/rerun.h"

namespace cubesim {

bool can_be_timed_again(const Report& report, const KeptLaunches& kept) {
  return !kept.launches().empty() && std::ranges::none_of(report.findings(), is_error);
}

std::string FieldTrials::value_of(const std::string& field, double factor) const {
  return fmt::format("{}", setup.chip_fields.number(field) * factor);
}

std::optional<double> FieldTrials::time_us(const std::string& field, double factor) {
  const auto [entry, is_new] = times_.try_emplace({field, factor});
  if (!is_new) return entry->second;
  ChipFile fields = setup.chip_fields;
  try {
    fields.set(field, value_of(field, factor));
    const Chip chip = fields.chip();
    entry->second = time_again(kept, setup, {.chip = &chip});
  } catch (const InputError&) {
    return std::nullopt;
  }
  return entry->second;
}

}  // namespace cubesim
