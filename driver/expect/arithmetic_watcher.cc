#include "driver/expect/arithmetic_watcher.h"

#include <algorithm>
#include <cmath>

namespace cubesim {
namespace {

double elements_in(const Tile& tile) { return static_cast<double>(tile.rows * tile.cols); }

bool scales_by_word(const Op& op) { return op.has(Attr::kQuant) || op.tile(Role::kWords); }

// The roundings to nearest that an instruction outside the cube makes, or their equal.
double roundings_in(const Op& op) {
  if (!op.a()) return 0;
  const bool converts = op.pipe == Pipe::kFixpipe && (op.a().type != op.out().type || scales_by_word(op));
  if (op.pipe != Pipe::kVector && !converts) return 0;
  // A reduction rounds once for each element that it reads, and a stochastic rounding may err twice as far.
  const double count =
      op.pipe == Pipe::kVector ? std::max(elements_in(op.a()), elements_in(op.out())) : elements_in(op.out());
  return op.has(Attr::kSeed) ? 2 * count : count;
}

}  // namespace

void ArithmeticWatcher::on(const Executed& event) {
  const Op& op = event.op;
  if (op.a().space == Space::kGm) stores_[op.a().argument].read = true;
  if (!op.out() || op.out().empty()) return;
  if (op.pipe == Pipe::kCube) {
    seen_.sums.insert(op.out().type);
    seen_.multiplied.insert({op.a().type, op.b().type});
    if (op.on(Attr::kHf32) && seen_.hf32 != Hf32::kTruncate) seen_.hf32 = op.word<Hf32>(Attr::kHf32);
    return;
  }
  seen_.scales_by_word = seen_.scales_by_word || scales_by_word(op);
  seen_.saturates =
      seen_.saturates || op.on(Attr::kSaturate) || (scales_by_word(op) && op.out().type == DType::kF16);
  const double roundings = roundings_in(op);
  if (op.out().space == Space::kGm) {
    note_store(op, roundings);
  } else if (roundings > 0) {
    rounded_on_chip_[op.out().type] += roundings;
  }
}

void ArithmeticWatcher::note_store(const Op& op, double roundings) {
  const Tile& out = op.out();
  Stores& stores = stores_[out.argument];
  stores.type = out.type;
  stores.written += elements_in(out);
  stores.rounded += roundings;
  if (op.word<Atomic>(Attr::kAtomic) != Atomic::kAdd) return;
  stores.rounded += elements_in(out);
  ++stores.atomic_adds[{out.address, out.row, out.col}];
}

Arithmetic ArithmeticWatcher::behind(const Elements& result, DType type) const {
  // A kernel that stores each element once shows how many results share its roundings.
  double results = std::max(static_cast<double>(extent_of(result.axes)), 1.0);
  if (const auto own = stores_.find(result.tensor);
      own != stores_.end() && !own->second.read && own->second.atomic_adds.empty())
    results = std::max(results, own->second.written);

  std::map<DType, double> each;
  for (const auto& [rounded_type, count] : rounded_on_chip_) each[rounded_type] += count / results;
  for (const auto& [argument, stores] : stores_) {
    if (stores.rounded == 0 || (argument != result.tensor && !stores.read)) continue;
    // K may be split for only some of the tiles.
    int64_t most_adds = 0;
    for (const auto& [window, adds] : stores.atomic_adds) most_adds = std::max(most_adds, adds);
    each[stores.type] += std::max(stores.rounded / results, 2 * static_cast<double>(most_adds));
  }
  each[type] -= 1;  // the last rounding is not part of the tolerance

  Arithmetic arithmetic = seen_;
  for (const auto& [rounded_type, count] : each) {
    // A small excess comes from the padding of tiles.
    if (std::round(count) > 0) arithmetic.roundings[rounded_type] = std::round(count);
  }
  return arithmetic;
}

}  // namespace cubesim
