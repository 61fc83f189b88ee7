#include "driver/advice/tensor_facts.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "models/port_cost.h"

namespace cubesim {
namespace {

// Less of a difference than these is not worth a word.
constexpr double kOftenRead = 1.5, kMuchFaster = 1.15;
constexpr int64_t kRowsCompared = 64;

template <class Measure>
const pb::TensorReport& heaviest(const Report& report, Measure&& measure) {
  return *std::ranges::max_element(report.tensors(), {}, measure);
}

// The time that one core's port takes for a byte of the tensor, were it moved in such rows.
double cycles_for_a_byte(const pb::TensorReport& tensor, const Chip& chip, Port port, Bytes row,
                         Bytes pitch) {
  const Runs rows{0, row.count(), pitch.count(), kRowsCompared};
  const Bytes moved = Bytes(round_up(row.count(), chip.timing.sector.count())) * kRowsCompared;
  const double missing = std::min(tensor.hbm_reads() / std::max(tensor.gm_reads(), 1e-9), 1.0);
  const Bytes misses(static_cast<int64_t>(moved.real() * missing));
  return port_cycles(chip.timing, port, rows, moved - misses, misses) / (row * kRowsCompared).real();
}

double speed_up(const pb::TensorReport& tensor, const Chip& chip, Port port, Bytes row, Bytes pitch) {
  return cycles_for_a_byte(tensor, chip, port, Bytes(tensor.row_bytes()), Bytes(tensor.pitch_bytes())) /
         cycles_for_a_byte(tensor, chip, port, row, pitch);
}

std::string about_rows(const pb::TensorReport& tensor, const Chip& chip, Port port) {
  if (tensor.pitch_bytes() <= 0) return "";
  const Bytes row(tensor.row_bytes());
  const Bytes pitch(tensor.pitch_bytes());
  if (const std::optional<Bytes> padded = better_pitch(tensor, chip)) {
    if (const double times = speed_up(tensor, chip, port, row, *padded); times >= kMuchFaster)
      return fmt::format("{}'s rows are {} B apart, and at {} B a core would move them {:.1f} times as fast",
                         tensor.name(), pitch.count(), padded->count(), times);
  }
  const Bytes longer = std::min(chip.timing.request, pitch);
  if (const double times = speed_up(tensor, chip, port, longer, pitch); longer > row && times >= kMuchFaster)
    return fmt::format("{} is moved in rows of {} B, and a core would move rows of {} B {:.1f} times as fast",
                       tensor.name(), row.count(), longer.count(), times);
  return "";
}

std::string reread(const Report& report, const pb::TensorReport& tensor, double times, const char* from) {
  if (times < kOftenRead) return "";
  std::string text = fmt::format("{} is read from {} {:.3g} times", tensor.name(), from, times);
  if (!tensor.has_feeds() || !report.buffers().contains("l0c")) return text;
  const pb::BufferReport& sums = report.buffers().at("l0c");
  return fmt::format("{}, once for each tile along {}, and the sums take {:.0f}% of L0C", text,
                     tensor.feeds() == "l0a" ? "N" : "M",
                     100 * static_cast<double>(sums.peak()) / static_cast<double>(sums.capacity()));
}

}  // namespace

std::optional<Bytes> better_pitch(const pb::TensorReport& tensor, const Chip& chip) {
  if (tensor.pitch_bytes() <= 0) return std::nullopt;
  const bool is_read = tensor.gm_read() > 0;
  const Bytes unit = is_read ? chip.timing.aligned_pitch : chip.timing.aligned_store;
  const Bytes padded(round_up(tensor.pitch_bytes(), unit.count()));
  const Port port = is_read ? Port::kCubeLoad : Port::kCubeStore;
  if (speed_up(tensor, chip, port, Bytes(tensor.row_bytes()), padded) <= 1) return std::nullopt;
  return padded;
}

std::string about_rereads(const Report& report) {
  const pb::TensorReport& tensor = heaviest(report, &pb::TensorReport::gm_read);
  return reread(report, tensor, tensor.gm_reads(), "GM");
}

std::string about_loads(const Report& report, const Chip& chip, bool on_vector_cores) {
  const Port port = on_vector_cores ? Port::kVectorLoad : Port::kCubeLoad;
  const pb::TensorReport& slowest = heaviest(report, [&](const pb::TensorReport& tensor) {
    if (tensor.gm_read() == 0 || tensor.row_bytes() == 0 || tensor.has_feeds() == on_vector_cores) return 0.0;
    return static_cast<double>(tensor.gm_read()) *
           cycles_for_a_byte(tensor, chip, port, Bytes(tensor.row_bytes()),
                             Bytes(std::max(tensor.pitch_bytes(), tensor.row_bytes())));
  });
  const std::string rows = about_rows(slowest, chip, port);
  return rows.empty() ? reread(report, slowest, slowest.gm_reads(), "GM") : rows;
}

std::string about_stores(const Report& report, const Chip& chip) {
  return about_rows(heaviest(report, &pb::TensorReport::written), chip, Port::kCubeStore);
}

std::string about_moves(const Report& report, const Chip& chip) {
  const pb::TensorReport& tensor = heaviest(report, [&](const pb::TensorReport& one) {
    return static_cast<double>(one.l1_read()) /
           (one.feeds() == "l0b" ? chip.timing.l0b_rate : chip.timing.l0a_rate);
  });
  return reread(report, tensor, tensor.l1_reads(), "L1");
}

std::string about_hbm(const Report& report, const Chip& chip) {
  const pb::TensorReport& tensor = heaviest(report, &pb::TensorReport::hbm_read);
  if (tensor.hbm_reads() < kOftenRead) return "each operand comes from it about once";
  return fmt::format("{} comes from it {:.3g} times, as L2's {} do not keep it between its uses",
                     tensor.name(), tensor.hbm_reads(), size_text(chip.l2));
}

}  // namespace cubesim
