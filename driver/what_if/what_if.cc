#include "driver/what_if/what_if.h"

#include "base/text.h"
#include "driver/advice/limits.h"
#include "driver/advice/tensor_facts.h"
#include "driver/progress/progress.h"
#include "driver/what_if/waits.h"

namespace cubesim {
namespace {

// In timing runs. A rerun is a little cheaper than one, as nobody listens to it.
constexpr double kBudget = 13, kCostOfJudgingWaits = 2, kCostOfExactOrder = 1.5, kCostOfWarming = 2;
// So many of the likeliest limits are tried before anything else, and so many waits of each kind.
constexpr size_t kFirstLimits = 3, kWaitsOfAKind = 2;
constexpr double kWorthAWord = 0.02;

void set_place(const Site& site, auto& message) {
  message.set_line(place_of(site).line);
  if (site.origin) message.set_file(site.origin->place.file);
}

class Laboratory {
 public:
  Laboratory(Report& report, FieldTrials& trials, WhatIfScope scope)
      : report_(report),
        trials_(trials),
        kept_(trials.kept),
        setup_(trials.setup),
        scope_(std::move(scope)) {}

  void try_everything() {
    const bool judges_waits = scope_.hand_written && has_flags();
    if (judges_waits) judge_waits();
    const std::vector<Experiment> limits = limit_experiments();
    const auto later_limits = limits.begin() + static_cast<int>(std::min(kFirstLimits, limits.size()));
    std::vector<Experiment> list(limits.begin(), later_limits);
    add_needless(list);
    add_padding(list);
    add_warm_l2(list);
    list.insert(list.end(), scope_.own.begin(), scope_.own.end());
    add_waits(WaitChange::Kind::kMovable, list);
    add_waits(WaitChange::Kind::kGuardsReuse, list);
    if (scope_.hand_written) add_exact_order(list);
    list.insert(list.end(), later_limits, limits.end());
    run(list, kBudget - static_cast<double>(trials_.count()) - (judges_waits ? kCostOfJudgingWaits : 0));
    conclude();
  }

  void try_waits() {
    if (!has_flags()) return;
    judge_waits();
    std::vector<Experiment> list;
    add_needless(list);
    add_waits(WaitChange::Kind::kMovable, list);
    run(list, kBudget);
    conclude();
    report_.clear_what_if();
  }

 private:
  bool has_flags() const {
    for (const Launch& launch : kept_.launches()) {
      for (const KernelSource* kernel : launch.kernels) {
        for (const CoreKind kind : {CoreKind::kCube, CoreKind::kVector}) {
          if (kernel->info().runs_on(kind) && !kernel->info().infers_order(kind)) return true;
        }
      }
    }
    return false;
  }

  void set_flags(pb::WhatIf& entry, const std::string& flags) const {
    if (scope_.pinning_flags) entry.set_flags(trim(flags + " " + *scope_.pinning_flags));
  }

  bool time(const Rerun& rerun, pb::WhatIf& entry) const {
    const std::optional<double> time_us = time_again(kept_, setup_, rerun);
    if (time_us) entry.set_time_us(*time_us);
    return time_us.has_value();
  }

  Experiment timing(const pb::WhatIf& entry, const Rerun& rerun, double cost = 1) const {
    return {entry, cost, [this, rerun](pb::WhatIf& timed) { return time(rerun, timed); }};
  }

  Experiment with_field(pb::WhatIf entry, const std::string& field, double factor) const {
    set_flags(entry, fmt::format("--set {}={}", field, trials_.value_of(field, factor)));
    const auto run = [this, field, factor](pb::WhatIf& timed) {
      const std::optional<double> time_us = trials_.time_us(field, factor);
      if (time_us) timed.set_time_us(*time_us);
      return time_us.has_value();
    };
    return {entry, trials_.has_timed(field, factor) ? 0.0 : 1.0, run};
  }

  std::vector<Experiment> limit_experiments() const {
    const std::vector<Limit> limits = limits_of(report_);
    std::vector<Experiment> list;
    for (const Limit& limit : limits) {
      if (&*std::ranges::find(limits, limit.field, &Limit::field) != &limit) continue;
      if (limit.bound == "shared_lines") {
        pb::WhatIf entry = users_change("no sharing of lines, as if no two cores read one tile at once");
        entry.set_is_bound(true);
        list.push_back(with_field(entry, limit.field, 0));
        continue;
      }
      // One field stands for that pipe on both kinds of core.
      const bool on_both = std::ranges::count(limits, limit.field, &Limit::field) > 1;
      pb::WhatIf entry;
      entry.set_change(fmt::format("twice as fast: {}",
                                   on_both ? split(limit.field, "_")[0] + ", on every core" : limit.title));
      entry.set_changed_by("chip");
      list.push_back(with_field(entry, limit.field, limit.factor));
    }
    return list;
  }

  void add_warm_l2(std::vector<Experiment>& list) const {
    if (setup_.warm_l2 || count_in(report_.traffic(), "hbm_read") == 0) return;
    pb::WhatIf entry = users_change("a warm L2, as when the launch before has used the same tensors");
    entry.set_is_bound(true);
    if (!kept_.steered()) set_flags(entry, "--l2 warm");
    list.push_back(timing(entry, {.warm_l2 = true}, kCostOfWarming));
  }

  void add_padding(std::vector<Experiment>& list) const {
    Rerun rerun;
    std::vector<std::string> parts;
    for (const pb::TensorReport& tensor : report_.tensors()) {
      const std::optional<Bytes> padded = better_pitch(tensor, setup_.chip);
      if (!padded) continue;
      rerun.padding[tensor.name()] = {Bytes(tensor.pitch_bytes()), *padded};
      parts.push_back(
          fmt::format("{} from {} to {} B", tensor.name(), tensor.pitch_bytes(), padded->count()));
    }
    if (!parts.empty())
      list.push_back(timing(users_change("align the pitches: pad the rows of " + join(parts)), rerun));
  }

  void add_exact_order(std::vector<Experiment>& list) const {
    if (!has_flags() && setup_.sync == FlaglessSync::kIdeal) return;
    pb::WhatIf entry = users_change("ideal sync, where each instruction waits only for those that it needs");
    entry.set_is_bound(true);
    if (!has_flags()) set_flags(entry, "--sync ideal");
    list.push_back(timing(entry, {.exact_order = true}, kCostOfExactOrder));
  }

  void judge_waits() {
    std::optional<std::vector<WaitChange>> changes = find_wait_changes(kept_, setup_, report_.program());
    if (changes) {
      waits_ = std::move(*changes);
    } else if (setup_.what_if) {
      report_.add_notes(
          "the waits were not judged, as the run is too long, or not each wait follows its own set in "
          "program order");
    }
  }

  std::string about_a_needed(const WaitChange& wait) const {
    if (!wait.reused) return fmt::format("without {}, in whose place flags would be needed", wait.text);
    const auto buffer = report_.buffers().find(name_of(*wait.reused));
    if (buffer == report_.buffers().end())
      return fmt::format("without {}, which guards the reuse of a tensor", wait.text);
    return fmt::format(
        "more buffers in {}, which is {:.0f}% full, so that {} never stalls", title_of(*wait.reused),
        100 * static_cast<double>(buffer->second.peak()) / static_cast<double>(buffer->second.capacity()),
        wait.text);
  }

  void add_waits(WaitChange::Kind kind, std::vector<Experiment>& list) const {
    size_t added = 0;
    for (const WaitChange& wait : waits_) {
      if (wait.kind != kind || wait.waited == Cycles() || added++ >= kWaitsOfAKind) continue;
      const bool is_needed = kind == WaitChange::Kind::kGuardsReuse;
      pb::WhatIf entry = users_change(is_needed ? about_a_needed(wait) : wait.text);
      set_place(*wait.wait, entry);
      if (is_needed) entry.set_is_bound(true);
      list.push_back(timing(entry, {.edit = wait.edit}));
    }
  }

  void add_needless(std::vector<Experiment>& list) const {
    add_waits(WaitChange::Kind::kNeedless, list);
    SyncEdit all;
    int stalling = 0;
    for (const WaitChange& wait : waits_) {
      if (wait.kind != WaitChange::Kind::kNeedless) continue;
      all.removed.insert(wait.edit.removed.begin(), wait.edit.removed.end());
      stalling += wait.waited > Cycles() ? 1 : 0;
    }
    if (stalling < 2) return;
    std::vector<const Site*> sites(all.removed.begin(), all.removed.end());
    list.push_back(timing(users_change("remove all the needless waits, which with their sets are on " +
                                       lines_text(sites, report_.program())),
                          {.edit = all}));
  }

  void run(const std::vector<Experiment>& list, double budget) {
    Progress progress("trying changes");
    std::vector<std::string> untried;
    double spent = 0;
    for (const Experiment& experiment : list) {
      if (experiment.cost > 0 && spent + experiment.cost > budget) {
        untried.push_back(experiment.entry.change());
        continue;
      }
      progress.show(spent / budget);
      spent += experiment.cost;
      pb::WhatIf entry = experiment.entry;
      if (experiment.run(entry)) *report_.add_what_if() = entry;
    }
    if (!untried.empty())
      report_.add_notes("--what-if left out its least promising changes: " + join(untried, "; "));
  }

  double gain_of(const pb::WhatIf& entry) const { return 1 - entry.time_us() / report_.time_us(); }

  void list_needless_waits() {
    for (const WaitChange& wait : waits_) {
      const auto timed = std::ranges::find(report_.what_if(), wait.text, &pb::WhatIf::change);
      const bool gains = timed != report_.what_if().end() && gain_of(*timed) > 0;
      if (wait.kind != WaitChange::Kind::kNeedless && (wait.kind != WaitChange::Kind::kMovable || !gains))
        continue;
      pb::NeedlessWait& entry = *report_.add_needless_waits();
      set_place(*wait.wait, entry);
      entry.set_advice(wait.text);
      if (timed != report_.what_if().end()) entry.set_time_us(timed->time_us());
    }
  }

  void conclude() {
    auto& entries = *report_.mutable_what_if();
    std::stable_sort(entries.begin(), entries.end(),
                     [](const pb::WhatIf& a, const pb::WhatIf& b) { return a.time_us() < b.time_us(); });
    list_needless_waits();
    const auto best = std::ranges::find_if(
        entries, [](const pb::WhatIf& entry) { return entry.changed_by() == "user" && !entry.is_bound(); });
    if (best == entries.end() || gain_of(*best) < kWorthAWord) return;
    report_.set_verdict(fmt::format("{}. Tried, and {:.0f}% faster: {}", report_.verdict(),
                                    100 * gain_of(*best), best->change()));
  }

  Report& report_;
  FieldTrials& trials_;
  const KeptLaunches& kept_;
  const Setup& setup_;
  WhatIfScope scope_;
  std::vector<WaitChange> waits_;
};

bool does_the_same_work(const Report& a, const Report& b) {
  const auto same_writes = [](const pb::TensorReport& one, const pb::TensorReport& other) {
    return one.size() == other.size() && one.written() == other.written();
  };
  return a.flops() == b.flops() && a.vector_elements() == b.vector_elements() &&
         std::ranges::equal(a.tensors(), b.tensors(), same_writes);
}

}  // namespace

pb::WhatIf users_change(const std::string& change, const std::string& flags) {
  pb::WhatIf entry;
  entry.set_change(change);
  entry.set_changed_by("user");
  if (!flags.empty()) entry.set_flags(flags);
  return entry;
}

std::vector<Experiment> block_experiments(const Report& report, const KeptLaunches& kept, const Setup& setup,
                                          const std::function<Report(int64_t blocks)>& run_with) {
  if (!report.launches().empty() || kept.launches().size() != 1 || kept.launches()[0].kernels.size() != 1 ||
      kept.steered())
    return {};
  const KernelInfo& kernel = kept.launches()[0].kernels[0]->info();
  const int64_t at_once = setup.cores * Launch::blocks_per_group(kernel, setup.chip);
  std::set<int64_t> counts = {at_once, kernel.blocks > at_once ? kernel.blocks / 2 : kernel.blocks * 2};
  if (kernel.blocks == at_once) counts.insert(kernel.blocks / 2);
  std::vector<Experiment> list;
  for (const int64_t blocks : counts) {
    if (blocks == 0 || blocks == kernel.blocks) continue;
    const auto run = [&report, run_with, blocks](pb::WhatIf& entry) {
      try {
        const Report changed = run_with(blocks);
        entry.set_time_us(changed.time_us());
        // A kernel that does not share its work out by the number of blocks would do more, or less.
        return std::ranges::none_of(changed.findings(), is_error) && does_the_same_work(report, changed);
      } catch (const InputError&) {
        return false;
      }
    };
    list.push_back({users_change(fmt::format("launch {} blocks, not {}", blocks, kernel.blocks),
                                 fmt::format("--blocks {}", blocks)),
                    1, run});
  }
  return list;
}

void add_what_if(Report& report, FieldTrials& trials, WhatIfScope scope) {
  if (!can_be_timed_again(report, trials.kept))
    return report.add_notes("--what-if tried nothing, as it needs a kernel that runs with no error");
  Laboratory(report, trials, std::move(scope)).try_everything();
}

void add_needless_waits(Report& report, FieldTrials& trials) {
  if (can_be_timed_again(report, trials.kept)) Laboratory(report, trials, {}).try_waits();
}

}  // namespace cubesim
