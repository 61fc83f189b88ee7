#include "traces/chrome_trace.h"

#include "base/error.h"
#include "base/text.h"
#include "traces/json.h"

namespace cubesim {
namespace {

constexpr Cycles kBinLength{1024};
constexpr int kMemoryProcess = 0;  // a core's is its index plus 1
constexpr size_t kRememberedSlices = 16;

int line_of(const Site& site) { return (site.origin ? site.origin->place : site.place).line; }

}  // namespace

ChromeTrace::ChromeTrace(const std::string& path, const Chip& chip, const std::string& source, Window window)
    : file_(path), chip_(chip), window_(std::move(window)) {
  set_source(source);
  file_.write(fmt::format(
      R"({{"displayTimeUnit":"ns","traceEvents":[{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"L2 and HBM"}}}})",
      kMemoryProcess));
}

void ChromeTrace::set_source(const std::string& source) {
  source_ = split(source, "\n");
  for (std::string& line : source_) line = dump(line.substr(0, 120));
}

void ChromeTrace::begin_launch(const std::string& title, const std::string& source, Cycles start) {
  if (launch_title_.empty())
    write(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":1,"args":{{"name":"launches"}}}})",
                      kMemoryProcess));
  set_source(source);
  launch_title_ = title;
  launch_start_ = start;
}

void ChromeTrace::end_launch(Cycles end) {
  if (end < window_.begin || launch_start_ > window_.end) return;
  write(fmt::format(
      R"({{"ph":"X","name":{},"pid":{},"tid":1,"ts":{:.3f},"dur":{:.3f},"args":{{"cycles":{}}}}})",
      dump(launch_title_), kMemoryProcess, nanoseconds(launch_start_) / 1000,
      (nanoseconds(end) - nanoseconds(launch_start_)) / 1000, (end - launch_start_).count()));
}

void ChromeTrace::write(const std::string& event) { file_.write(",\n" + event); }

// Whole ones, so that rounding cannot make neighbouring slices overlap.
double ChromeTrace::nanoseconds(Cycles time) const { return std::floor(1000 * chip_.microseconds(time)); }

bool ChromeTrace::admit(const CoreId& core, Pipe pipe, Cycles from, Cycles to) {
  if (events_ >= window_.most_events && !cut_at_) cut_at_ = from;
  if (cut_at_ || !window_.takes(core, from, to)) return false;
  if (tracks_.try_emplace({core.index, pipe}).second) {
    write(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})", core.index + 1,
                      core.name()));
    write(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
                      core.index + 1, static_cast<int>(pipe) + 1, name_of(pipe)));
  }
  ++events_;
  return true;
}

void ChromeTrace::on(const Executed& event) {
  const Issued& op = event.op;
  if (!cut_at_) count_bandwidth(event);
  if (!admit(event.core, op.pipe, event.start.time, event.end)) {
    ++left_out_;
    return;
  }
  std::deque<Slice>& track = tracks_[{event.core.index, op.pipe}];
  track.push_back({event.start.time, event.done});
  if (track.size() > kRememberedSlices) track.pop_front();
  std::string quote = op.line() <= std::ssize(source_) ? source_[op.line() - 1] : "\"\"";
  if (const auto& origin = op.site->origin)
    quote = dump(origin->place.file + ": " + origin->text.substr(0, 120));
  write(fmt::format(
      R"({{"ph":"X","name":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"line":{},"source":{},"bytes":{},"cycles":{},"latency":{}}}}})",
      op.def->name, event.core.index + 1, static_cast<int>(op.pipe) + 1, nanoseconds(event.start.time) / 1000,
      (nanoseconds(event.end) - nanoseconds(event.start.time)) / 1000, line_of(*op.site), quote,
      op.out().size().count(), (event.end - event.start.time).count(), (event.done - event.end).count()));
}

void ChromeTrace::on(const Waited& event) {
  const auto track = tracks_.find({event.from_core, event.from_pipe});
  const bool between_cores = event.from_core != event.core.index;
  if (track == tracks_.end() ||
      (!between_cores && (event.pipe == Pipe::kScalar || event.from_pipe == event.pipe)))
    return;
  const auto setter = std::find_if(track->second.rbegin(), track->second.rend(),
                                   [&](const Slice& slice) { return slice.done <= event.until; });
  if (setter == track->second.rend() || !admit(event.core, event.pipe, event.since, event.until)) return;
  // The scalar unit has no later slice of its own for the arrow to end at.
  if (event.pipe == Pipe::kScalar) {
    write(fmt::format(
        R"({{"ph":"X","name":"waiting","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"line":{}}}}})",
        event.core.index + 1, static_cast<int>(event.pipe) + 1, nanoseconds(event.since) / 1000,
        (nanoseconds(event.until) - nanoseconds(event.since)) / 1000, line_of(event.site)));
  }
  ++arrows_;
  const auto end = [&](char phase, int core, Pipe pipe, Cycles time) {
    write(fmt::format(
        R"({{"ph":"{}","name":"flag","cat":"sync","id":{},"pid":{},"tid":{},"ts":{:.3f},"args":{{"line":{}}}}})",
        phase, arrows_, core + 1, static_cast<int>(pipe) + 1, nanoseconds(time) / 1000, line_of(event.site)));
  };
  end('s', event.from_core, event.from_pipe, setter->start + Cycles(2));
  end('f', event.core.index, event.pipe, event.until - Cycles(2));
}

void ChromeTrace::count_bandwidth(const Executed& event) {
  const Transfer& transfer = event.transfer;
  if (transfer.requests == 0 || event.end < window_.begin || event.start.time > window_.end) return;
  flush_bins(event.start.time);
  const Bytes hbm = transfer.written_back + (event.op.a().space == Space::kGm ? transfer.misses : Bytes());
  const int64_t first = event.start.time.count() / kBinLength.count();
  for (int64_t bin = first; kBinLength * bin < event.end && bin < first + 4096; ++bin) {
    const double share =
        (std::min(event.end, kBinLength * (bin + 1)) - std::max(event.start.time, kBinLength * bin)).real() /
        (event.end - event.start.time).real();
    bins_[bin].l2 += share * (transfer.hits + transfer.misses).real();
    bins_[bin].hbm += share * hbm.real();
    bins_.try_emplace(bin + 1);  // brings the counter back to 0
  }
}

void ChromeTrace::flush_bins(Cycles before) {
  for (; !bins_.empty() && kBinLength * (bins_.begin()->first + 1) <= before; bins_.erase(bins_.begin())) {
    const auto& [bin, bytes] = *bins_.begin();
    for (const auto& [name, amount] : {std::pair("L2 GB/s", bytes.l2), {"HBM GB/s", bytes.hbm}}) {
      write(fmt::format(R"({{"ph":"C","name":"{}","pid":{},"ts":{:.3f},"args":{{"value":{:.1f}}}}})", name,
                        kMemoryProcess, chip_.microseconds(kBinLength * bin),
                        amount / chip_.microseconds(kBinLength) / 1000));
    }
  }
}

std::string ChromeTrace::finish() {
  flush_bins(Cycles(INT64_MAX));
  std::string note;
  if (left_out_ > 0)
    note = fmt::format("the trace was cut to the cores and cycles asked for: it leaves out {} instructions",
                       left_out_);
  if (cut_at_ && left_out_ > 0) {
    note = fmt::format(
        "the trace was cut at cycle {}, after {} events; choose a part with --trace-cores or --trace-window, "
        "or raise --trace-limit",
        cut_at_->count(), events_);
  }
  file_.write(fmt::format("\n],\"otherData\":{{\"cut\":{}}}}}\n", note.empty() ? "false" : dump(note)));
  file_.commit();
  return note;
}

}  // namespace cubesim
