#include "driver/advice/advice.h"

#include <algorithm>

#include "base/error.h"
#include "driver/advice/limits.h"
#include "driver/advice/tensor_facts.h"

namespace cubesim {
namespace {

// With no part this busy, the parts take turns.
constexpr double kSaturated = 0.75;
// With no more instructions than this for each core, there is nothing to overlap.
constexpr int64_t kFewInstructions = 2;

class Verdict {
 public:
  Verdict(const Report& report, const Chip& chip, Author author, const std::string& slowest)
      : report_(report), chip_(chip), author_(author), limits_(limits_of(report)) {
    std::stable_partition(limits_.begin(), limits_.end(),
                          [&](const Limit& limit) { return limit.field == slowest; });
  }

  std::string bound() const {
    if (std::ranges::any_of(limits_, [](const Limit& limit) { return limit.busy >= kSaturated; }))
      return limits_[0].bound;
    return has_little_work() ? "latency" : "synchronisation";
  }

  std::string text() const {
    const Limit& limit = limits_[0];
    std::string text;
    if (bound() == limit.bound) {
      text = fmt::format("bound by {}: {}", limit.title, use_of(limit));
    } else {
      text = fmt::format("bound by {}. The slowest part is {}: {}",
                         bound() == "latency" ? "latency: each core has too little work to fill its pipes"
                                              : "synchronisation: the pipes take turns" + turns(),
                         limit.title, use_of(limit));
    }
    const std::string facts = facts_about(limit);
    return text + (facts.empty() ? "" : "; " + facts) + spread();
  }

 private:
  bool has_little_work() const {
    const auto has_few = [&](const std::string& pipe) {
      int64_t count = 0;
      for (const pb::LineReport& line : report_.lines()) count += line.pipe() == pipe ? line.count() : 0;
      return count == 0 || count <= kFewInstructions * report_.pipes().at(pipe).cores();
    };
    return (has_few("cube") && has_few("vector_mte2")) || report_.time_us() < 2 * report_.launch_us() + 1;
  }

  std::string use_of(const Limit& limit) const {
    if (limit.pipe.empty()) {
      const std::string queue =
          fmt::format("{:.0f}% of the critical path is spent queueing", 100 * limit.path);
      return limit.busy > 0 ? fmt::format("it is {:.0f}% busy, and {} for it", 100 * limit.busy, queue)
                            : queue;
    }
    std::string text = fmt::format("it has {:.0f}% of the critical path", 100 * limit.path);
    std::map<int, int64_t> by_line;
    for (const pb::PathStep& step : report_.critical_path()) {
      if (step.pipe() == limit.pipe && step.has_line()) by_line[step.line()] += step.cycles();
    }
    if (author_ == Author::kLowering || by_line.empty()) return text;
    const auto longest =
        std::ranges::max_element(by_line, {}, [](const auto& entry) { return entry.second; });
    return fmt::format("{}, {} on line {}", text, by_line.size() == 1 ? "all" : "the most", longest->first);
  }

  std::string about_the_cube() const {
    const double possible = report_.peak_tflops() * 1e6 / report_.clock_mhz() / report_.chip_cores() *
                            static_cast<double>(report_.pipes().at("cube").busy_cycles());
    const double useful = static_cast<double>(report_.flops()) / possible;
    if (useful >= kSaturated) return "";
    return fmt::format("only {:.0f}% of its time is useful, as its tiles are small or not whole fractals",
                       100 * useful);
  }

  std::string facts_about(const Limit& limit) const {
    if (limit.bound == "cube") return about_the_cube();
    if (report_.tensors().empty()) return "";
    if (limit.bound == "gm_to_l1" || limit.bound == "gm_to_ub")
      return about_loads(report_, chip_, limit.bound == "gm_to_ub");
    if (limit.bound == "mte1") return about_moves(report_, chip_);
    if (limit.bound == "fixpipe" || limit.bound == "mte3") return about_stores(report_, chip_);
    if (limit.bound == "hbm") return about_hbm(report_, chip_);
    return limit.pipe.empty() ? about_rereads(report_) : "";
  }

  // Why the slowest pipe stands still. On A2 a wait for another core holds the scalar unit, and the pipe only
  // sees that nothing comes.
  std::string turns() const {
    const auto slowest =
        std::ranges::find_if(limits_, [](const Limit& limit) { return !limit.pipe.empty(); });
    const std::string scalar = slowest->pipe.starts_with("vector") ? "vector_scalar" : "scalar";
    const pb::PipeReport::Wait* longest = nullptr;
    std::string waiter;
    const auto consider = [&](const std::string& pipe, bool only_other_cores) {
      for (const pb::PipeReport::Wait& wait : report_.pipes().at(pipe).waits()) {
        if (wait.line() == 0 || (only_other_cores && !wait.has_on_core())) continue;
        if (longest != nullptr && wait.cycles() <= longest->cycles()) continue;
        longest = &wait;
        waiter = pipe == scalar ? "the scalar unit" : pipe;
      }
    };
    consider(slowest->pipe, false);
    consider(scalar, longest != nullptr);
    if (longest == nullptr) return "";
    return fmt::format(", and {} waits most for {}{}", waiter, awaited(*longest),
                       author_ == Author::kUser ? fmt::format(", on line {}", longest->line()) : "");
  }

  // What else holds the time up, whatever the pipes do.
  std::string spread() const {
    if (report_.launch_us() > report_.time_us() / 2)
      return fmt::format(". The launch is {:.0f}% of the time",
                         100 * report_.launch_us() / report_.time_us());
    double working = 0;
    const bool vector_only = report_.pipes().at("cube").cores() == 0;
    for (const pb::CoreReport& core : report_.per_core())
      working += core.has_vector() == vector_only ? static_cast<double>(core.cycles()) : 0;
    const int cores = report_.chip_cores() * (vector_only ? chip_.vectors_per_core : 1);
    const double share = working / static_cast<double>(report_.cycles() * cores);
    if (share >= kSaturated || working == 0 || limits_[0].pipe.empty()) return "";
    return fmt::format(". The chip's cores have work for only {:.0f}% of the time", 100 * share);
  }

  const Report& report_;
  const Chip& chip_;
  Author author_;
  std::vector<Limit> limits_;
};

}  // namespace

void add_verdict(Report& report, const Chip& chip, bool finished, Author author, const std::string& slowest) {
  if (!finished) {
    report.set_bound("deadlock");
    report.set_verdict("the kernel hangs; the figures stop where it did");
  } else if (report.lines().empty()) {
    report.set_bound("launch");
    report.set_verdict("no instruction ran");
  } else {
    const Verdict verdict(report, chip, author, slowest);
    report.set_bound(verdict.bound());
    report.set_verdict(verdict.text());
  }
}

}  // namespace cubesim
