#include "driver/advice/advice.h"

#include <algorithm>

#include "base/error.h"

namespace cubesim {
namespace {

// A pipe or a tier that is this busy limits the kernel.
constexpr double kSaturated = 0.75;
constexpr double kCubeSaturated = 0.88;
// Short rows fill HBM before its bytes say so, and only a queue shows that a faster one would help.
constexpr double kHbmSaturated = 0.65, kLongQueue = 0.08;
// Read this often, a tensor is worth reading less.
constexpr double kRereads = 1.5;
constexpr double kShortRow = 200;

class Adviser {
 public:
  Adviser(const Report& report, const Chip& chip, Author author)
      : report_(report), chip_(chip), author_(author) {}

  std::pair<std::string, std::string> advise() const {
    if (report_.lines().empty()) return {"launch", "no instruction ran"};
    const double hbm = use_of("hbm") / chip_.timing.hbm_efficiency;
    if (busy("cube") >= kCubeSaturated) return {"cube", cube()};
    const std::string pipe = limiting_pipe();
    if (hbm >= kHbmSaturated && hbm_queueing() >= kLongQueue)
      return {"hbm", fmt::format("bound by HBM, at {:.0f}% of what it sustains: {}", 100 * hbm, hbm_cure())};
    if (pipe == "cube") return {"cube", cube()};
    if (pipe == "mte2" || pipe == "vector_mte2")
      return {pipe == "mte2" ? "gm_to_l1" : "gm_to_ub",
              fmt::format("bound by GM to {}: {}", pipe == "mte2" ? "L1" : "UB", load_cure())};
    if (pipe == "mte1") return {"mte1", "bound by MTE1, L1 to L0: " + move_cure()};
    if (pipe == "fixpipe")
      return {"fixpipe",
              "bound by the fixpipe: the result is large beside the sums; a narrower result, or rows on a 32 "
              "B pitch, would help"};
    if (pipe == "scalar" || pipe == "vector_scalar")
      return {"scalar", "bound by scalar issue: the instructions are too small; use larger tiles"};
    if (!pipe.empty()) return {"vector", vector_cores(pipe)};
    return busy("vector") > busy("cube") && author_ != Author::kLowering ? vector_stalled() : stalled();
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
    if (share >= kSaturated || working == 0) return "";
    return fmt::format(
        ". Cores have work for only {:.0f}% of the time; more, smaller blocks{} would spread it", 100 * share,
        vector_only ? "" : " or split-K");
  }

 private:
  double hbm_queueing() const {
    const auto hbm = std::ranges::find(report_.paths(), "hbm", &pb::PathReport::name);
    return hbm == report_.paths().end() ? 0 : hbm->busy_ratio();
  }

  double busy(const std::string& pipe) const { return busy_ratio(report_, pipe); }

  const char* if_lowered(const char* flag) const { return author_ == Author::kLowering ? flag : ""; }

  double use_of(const std::string& name) const {
    const pb::PathReport& path = *std::ranges::find(report_.paths(), name, &pb::PathReport::name);
    return path.gbps() / path.peak_gbps();
  }

  // Of the saturated pipes, the one with most of the critical path.
  std::string limiting_pipe() const {
    std::map<std::string, int64_t> shares;
    for (const pb::PathStep& step : report_.critical_path())
      shares[step.pipe()] += busy(step.pipe()) >= kSaturated ? step.cycles() : 0;
    const auto best = std::ranges::max_element(shares, {}, [](const auto& entry) { return entry.second; });
    return best == shares.end() || best->second == 0 ? "" : best->first;
  }

  template <class Measure>
  const pb::TensorReport& heaviest(Measure&& measure) const {
    return *std::ranges::max_element(report_.tensors(), {}, measure);
  }

  bool has_room_to_double(const std::string& buffer) const {
    return report_.buffers().contains(buffer) &&
           report_.buffers().at(buffer).peak() * 2 <= report_.buffers().at(buffer).capacity();
  }

  std::string rereading(const pb::TensorReport& tensor, double times) const {
    const char* axis = tensor.feeds() == "l0a" ? "N" : "M";
    // An L0 tile can also grow within the sums that its L1 tile already has.
    if (!has_room_to_double("l0c") && times < kRereads * tensor.gm_reads()) {
      return fmt::format(
          "{} is read {:.3g} times; a larger {} tile would cut that, if L0C is given to one tile or the "
          "other axis shrinks",
          tensor.name(), times, axis);
    }
    return fmt::format("{} is read {:.3g} times; an {} tile twice as large would halve that", tensor.name(),
                       times, axis);
  }

  std::string cube() const {
    const auto& cube = report_.pipes().at("cube");
    const double possible = report_.peak_tflops() * 1e6 / report_.clock_mhz() / report_.chip_cores() *
                            static_cast<double>(cube.busy_cycles());
    const double useful = static_cast<double>(report_.flops()) / possible;
    if (useful < kSaturated)
      return fmt::format(
          "bound by the cube, but only {:.0f}% of its work is useful: use larger tiles, in whole fractals",
          100 * useful);
    return fmt::format("bound by the cube, which is {:.0f}% busy: only narrower types would be much faster",
                       100 * busy("cube"));
  }

  std::string vector_cores(const std::string& pipe) const {
    if (author_ == Author::kLowering)
      return "bound by the vector cores: shorten the epilogue, or split K less";
    const pb::LineReport& costliest = *std::ranges::max_element(
        report_.lines(), {},
        [&](const pb::LineReport& line) { return line.pipe() == pipe ? line.busy_cycles() : -1; });
    return fmt::format("bound by the vector cores' {}, {:.0f}% busy: line {} takes the most, {:.0f}% of that",
                       pipe == "vector" ? "arithmetic" : "stores", 100 * busy(pipe), costliest.line(),
                       100 * static_cast<double>(costliest.busy_cycles()) /
                           static_cast<double>(report_.pipes().at(pipe).busy_cycles()));
  }

  std::pair<std::string, std::string> vector_stalled() const {
    const auto& own = report_.pipes().at("vector").waits();
    const auto& scalar = report_.pipes().at("vector_scalar").waits();
    if (own.empty() || report_.time_us() < 2 * report_.launch_us() + 1) return too_little_work();
    // On A2 a wait for the cube core holds the scalar unit, and the vector pipe only sees that nothing comes.
    const auto across = std::ranges::find_if(scalar, &pb::PipeReport::Wait::has_on_core);
    const auto& wait = across != scalar.end() && across->cycles() > own[0].cycles() ? *across : own[0];
    return {"synchronisation",
            fmt::format("bound by synchronisation: the pipes take turns, and the vector cores wait most for "
                        "{} at line {}; {}",
                        awaited(wait), wait.line(),
                        wait.has_on_core() ? "working a step ahead of the other core would overlap them"
                                           : "larger tiles, or two sets of them, would overlap them")};
  }

  static std::pair<std::string, std::string> too_little_work() {
    return {
        "latency",
        "bound by latency: each core has too little work to fill its pipes; batch more work into the launch"};
  }

  std::string hbm_cure() const {
    const pb::TensorReport& tensor = heaviest(&pb::TensorReport::hbm_read);
    if (tensor.hbm_reads() >= kRereads) {
      return fmt::format(
          "{} comes from it {:.3g} times; walking the tiles in bands{} would keep it in "
          "L2",
          tensor.name(), tensor.hbm_reads(), if_lowered(" (a larger --swizzle)"));
    }
    return "each operand is read once, so only narrower types or a warm L2 would help";
  }

  std::string load_cure() const {
    const pb::TensorReport& choppy = heaviest([](const pb::TensorReport& one) {
      return one.gm_read() > 0 ? static_cast<double>(one.gm_read()) / one.bytes_per_request() : 0;
    });
    if (report_.pipes().at("cube").cores() == 0) {
      if (choppy.bytes_per_request() >= kShortRow)
        return "each core loads as fast as it can; more blocks, larger tiles or narrower types would help";
      return fmt::format("{} is loaded in rows of {:.0f} B; longer rows (512 B is best) would load faster",
                         choppy.name(), choppy.bytes_per_request());
    }
    if (choppy.bytes_per_request() < kShortRow) {
      return fmt::format(
          "{} is loaded in rows of {:.0f} B; L1 tiles that are longer along its stored rows (512 B is best), "
          "or NZ, would load faster",
          choppy.name(), choppy.bytes_per_request());
    }
    const pb::TensorReport& tensor = heaviest(&pb::TensorReport::gm_read);
    if (tensor.hbm_reads() >= kRereads && report_.l2_hit_rate() < kSaturated) return hbm_cure();
    if (use_of("gm_to_l1") < 0.5 && report_.l2_hit_rate() >= kSaturated) {
      return fmt::format(
          "loads mostly hit L2 but run at {:.0f}% of their rate; pad rows to a multiple of {} B or, if they "
          "are, let fewer cores read each tile at once{}",
          100 * use_of("gm_to_l1"), chip_.timing.aligned_pitch.count(), if_lowered(" (--core-tile)"));
    }
    if (tensor.gm_reads() >= kRereads && tensor.has_feeds()) return rereading(tensor, tensor.gm_reads());
    return "each core loads as fast as it can, and little is read twice; more cores or narrower types would "
           "help";
  }

  std::string move_cure() const {
    const pb::TensorReport& tensor = heaviest([&](const pb::TensorReport& one) {
      return static_cast<double>(one.l1_read()) /
             (one.feeds() == "l0b" ? chip_.timing.l0b_rate : chip_.timing.l0a_rate);
    });
    return tensor.l1_reads() >= kRereads ? rereading(tensor, tensor.l1_reads())
                                         : "each operand is moved once, so only narrower types would help";
  }

  std::pair<std::string, std::string> stalled() const {
    const pb::PipeReport& cube = report_.pipes().at("cube");
    int64_t mmads = 0;
    for (const pb::LineReport& line : report_.lines()) mmads += line.pipe() == "cube" ? line.count() : 0;
    if (cube.waits().empty() || mmads <= 2 * int64_t{cube.cores()} ||
        report_.time_us() < 2 * report_.launch_us() + 1)
      return too_little_work();
    const auto& wait = cube.waits(0);
    return {
        "synchronisation",
        fmt::format(
            "bound by synchronisation: the pipes take turns, and the cube waits most for {} at line {}; {}",
            wait.for_pipe(), wait.line(),
            wait.for_pipe() == "fixpipe" ? "the unit flag or a second accumulator would overlap them"
                                         : "double buffering, with longer L1 tiles, would overlap them")};
  }

  const Report& report_;
  const Chip& chip_;
  Author author_;
};

}  // namespace

void add_verdict(Report& report, const Chip& chip, bool finished, Author author) {
  if (!finished) {
    report.set_bound("deadlock");
    report.set_verdict("the kernel hangs; the figures stop where it did");
    return;
  }
  const Adviser adviser(report, chip, author);
  const auto [bound, verdict] = report.tensors().empty() ? std::pair<std::string, std::string>(
                                                               "latency", "the kernel has no GM argument")
                                                         : adviser.advise();
  report.set_bound(bound);
  report.set_verdict(verdict + (bound == "hbm" || report.cycles() == 0 ? "" : adviser.spread()));
}

}  // namespace cubesim
