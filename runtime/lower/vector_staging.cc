#include "runtime/lower/vector_staging.h"

#include <algorithm>

namespace cubesim {
namespace {

constexpr int64_t kBuffers = 6;
// A multiple of every line's length, and wide enough for a full request.
constexpr int64_t kColumnUnit = 64;
constexpr int64_t kWidestStrip = 256;

}  // namespace

VectorStaging::VectorStaging(Builder& out, const Chip& chip, Bytes reserved)
    : out_(out),
      chip_(chip),
      buffer_((chip.capacity[Space::kUb] - reserved).count() / kBuffers / 512 * 512),
      loads_(out, "in_slot", Pipe::kMte2, Pipe::kVector, 0, 2),
      stores_(out, "out_slot", Pipe::kVector, Pipe::kMte3, 0, 2) {
  loads_.prime();
  stores_.prime();
}

void VectorStaging::finish() const {
  loads_.drain();
  stores_.drain();
}

VectorStaging::Strip VectorStaging::strip(int64_t cols, DType widest) const {
  const int64_t elements = buffer_.count() / host_bytes(widest);
  const int64_t width =
      std::min({round_up(cols, kColumnUnit), kWidestStrip, buffer_.count() / 16 / kColumnUnit * kColumnUnit});
  return {std::min(elements / width, chip_.max_ub_load_rows), width};
}

void VectorStaging::for_each_strip(
    const Shape& batch, int64_t rows, int64_t cols, Strip size,
    const std::function<void(const BatchIndex&, const Piece&, const Piece&)>& body) {
  const int64_t across = ceil_div(cols, size.cols);
  // Lower strips, if that is what it takes to give every core one.
  const int64_t wanted =
      ceil_div(int64_t{chip_.cores} * chip_.vectors_per_core, across * element_count(batch));
  size.rows = std::min(size.rows, ceil_div(rows, wanted));
  const int64_t down = ceil_div(rows, size.rows);
  const Expr subblocks = Expr::variable("subblocks");
  out_.loop("strip", Expr::variable("block") * subblocks + Expr::variable("subblock"),
            element_count(batch) * down * across, Expr::variable("blocks") * subblocks,
            [&](const Expr& strip) {
              const BatchIndex index = split_batch(out_, batch, strip / (down * across));
              const Expr row = out_.let("row", strip / across % down * size.rows);
              const Expr col = out_.let("col", strip % across * size.cols);
              const Expr height = out_.let("height", smaller(size.rows, rows - row));
              body(index, {row, height}, {col, out_.let("width", smaller(size.cols, cols - col))});
            });
}

Operand VectorStaging::work(int which, DType type, const Expr& rows, const Expr& cols) const {
  return local_tile(Space::kUb, type, (buffer_ * (4 + which)).count(), rows, cols);
}

void VectorStaging::with_loaded(const Operand& from, const Expr& rows, const Expr& cols,
                                const std::function<void(const Operand&)>& use) {
  Operand tile;
  with_buffer(
      [&](const Expr& address) {
        tile = local_tile(Space::kUb, from.type, address, rows, cols);
        out_.add(transfer("load", tile, from, rows, cols));
      },
      [&] { use(tile); });
}

void VectorStaging::with_buffer(const std::function<void(const Expr&)>& load,
                                const std::function<void()>& use) {
  loads_.acquire();
  load(loads_.slot() * buffer_.count());
  loads_.hand_over();
  use();
  loads_.release();
}

void VectorStaging::store(const Operand& to, const Expr& rows, const Expr& cols,
                          const std::function<void(const Operand&)>& make, Atomic atomic) {
  // A store does not make fractals, so a tile for L1 is computed in them.
  const Operand tile = local_tile(Space::kUb, to.type, (2 + stores_.slot()) * buffer_.count(), rows, cols,
                                  to.space == Space::kL1 ? Layout::kNz : Layout::kNative);
  stores_.acquire();
  make(tile);
  stores_.hand_over();
  Instruction store = transfer("store", to, tile, rows, cols);
  if (atomic != Atomic::kNone) store.set_word(Attr::kAtomic, atomic);
  out_.add(std::move(store));
  stores_.release();
}

Instruction vector_instruction(std::string_view opcode, const Operand& to, const Operand& a,
                               const std::optional<Operand>& b) {
  Instruction instruction{.def = op_named(opcode), .tiles = {{Role::kOut, to}, {Role::kA, a}}};
  if (b) instruction.tiles[Role::kB] = *b;
  return instruction;
}

}  // namespace cubesim
