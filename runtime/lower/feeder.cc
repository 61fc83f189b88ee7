#include "runtime/lower/feeder.h"

namespace cubesim {

Feeder::Feeder(Builder& out, const Job& job, const Chip& chip, bool left)
    : out_(out),
      job_(job),
      chip_(chip),
      left_(left),
      name_(left ? "a" : "b"),
      factor_(left ? job.product.a : job.product.b),
      feed_(left ? job.tiling.a : job.tiling.b),
      ring_(out, name_ + "_slot", Pipe::kMte2, Pipe::kMte1, left ? 0 : 2, feed_.depth) {
  if (job.schedule.resident == (left ? Resident::kA : Resident::kB))
    held_ = out.variable(name_ + "_held", -1);
  if (feed_.kept && feed_.chunks == 1 && feed_.depth > 1) kept_slot_ = out.variable(name_ + "_kept_slot", 0);
  if (factor_.narrow) handover_.emplace(out, job, chip);
  if (factor_.side) {
    side_slot_ = out.variable(name_ + "_side_slot", 0);
    side_start_ = out.variable(name_ + "_side_k", 0);
  }
}

Operand Feeder::box(Space space, DType type, const Expr& address, const Expr& width, const Expr& depth,
                    Layout layout) const {
  return left_ ? local_tile(space, type, address, width, depth, layout)
               : local_tile(space, type, address, depth, width, layout);
}

Instruction Feeder::sized(std::string_view opcode, const Operand& to, const Operand& from, const Expr& width,
                          const Expr& depth) const {
  return left_ ? transfer(opcode, to, from, width, depth) : transfer(opcode, to, from, depth, width);
}

void Feeder::begin_pass(const Pass& pass) {
  const Product& product = job_.product;
  width_ = feed_.kept ? (left_ ? pass.tile_m : pass.tile_n) : (left_ ? pass.m : pass.n);
  slice_ = pass.k;
  if (!factor_.narrow) source_ = batch_matrix(out_, factor_.data, pass.batch);
  if (factor_.side) side_source_ = batch_matrix(out_, factor_.side, pass.batch);
  fresh_ =
      feed_.kept ? both(equal(pass.m.start, pass.tile_m.start), equal(pass.n.start, pass.tile_n.start)) : 1;
  if (!held_.is_variable()) return;
  // Two tiles are the same when they agree on every batch axis that the operand does not repeat along.
  Expr key = 0;
  for (size_t axis = 0; axis < product.batch.size(); ++axis) {
    const bool varies = factor_.data.batch[axis] != 0 || !factor_.data.table.empty() ||
                        (factor_.side && factor_.side.batch[axis] != 0);
    if (varies) key = key * product.batch[axis] + pass.batch.axes[axis];
  }
  key = out_.let(name_ + "_wanted", key * (left_ ? product.m : product.n) + width_.start);
  fresh_ = out_.let(name_ + "_fresh", differs(key, held_));
  out_.assign(held_, key);
}

// A fill takes whole blocks, so it runs on to the end of the last fractal.
void Feeder::fill(const Operand& to, const Expr& depth, double value) {
  const bool lines_along_k = by_column(to.layout) != left_;
  const int64_t unit = lines_along_k ? kFractalLines : line_elements(Space::kL1, to.type);
  Instruction instruction = sized("fill", to, {}, divide_up(width_.size, unit) * unit, depth);
  instruction.set_real(Attr::kP, value);
  out_.add(std::move(instruction));
}

void Feeder::load_by_strips(const Operand& to, const Operand& from, const Matrix& source, const Expr& depth) {
  out_.comment("The pitch is past what one load can step, so the strips of fractals go one by one.");
  const bool across = !by_column(source.layout);
  const Expr rows = left_ ? width_.size : depth;
  const Expr cols = left_ ? depth : width_.size;
  const int64_t line = line_elements(Space::kGm, source.type);
  out_.loop("strip", 0, across ? cols : rows, line, [&](const Expr& start) {
    const auto moved = [&](const Operand& tile) {
      return across ? tile.at(tile.row, tile.col + start) : tile.at(tile.row + start, tile.col);
    };
    const Expr length = smaller(line, (across ? cols : rows) - start);
    out_.add(transfer("load", moved(to), moved(from), across ? rows : length, across ? length : cols));
  });
}

void Feeder::load(const Operand& to, const Operand& from, const Matrix& source, const Expr& depth) {
  if (job_.product.zero_depth)
    return fill(to, left_ ? to.box_cols : to.box_rows, source.type == DType::kE8m0 ? 1 : 0);
  if (source.is_in_reach(chip_)) return out_.add(sized("load", to, from, width_.size, depth));
  if (is_fractal(source.layout)) return load_by_strips(to, from, source, depth);
  out_.comment("The pitch is past what one load can step, so the rows go one by one.");
  const bool down = !by_column(source.layout);
  const Expr rows = left_ ? width_.size : depth;
  const Expr cols = left_ ? depth : width_.size;
  out_.loop("line", 0, down ? rows : cols, 1, [&](const Expr& line) {
    const auto moved = [&](const Operand& tile) {
      return down ? tile.at(tile.row + line, tile.col) : tile.at(tile.row, tile.col + line);
    };
    out_.add(transfer("load", moved(to), moved(from), down ? 1 : rows, down ? cols : 1));
  });
}

void Feeder::load_data(const Piece& k) {
  const Product& product = job_.product;
  const Expr depth = factor_.sparse() ? data_depth(product, factor_, k.size) : k.size;
  load(in_l1_, at(source_, width_.start, factor_.sparse() ? k.start / 2 : k.start), factor_.data, depth);
  if (!product.mx() || product.k % kMxGranule == 0 || product.zero_depth) return;
  // The load has zeroed the rest of each line that runs along K.
  const int64_t line =
      by_column(factor_.data.layout) != left_ ? line_elements(Space::kL1, factor_.data.type) : 1;
  const Expr loaded = divide_up(k.size, line) * line;
  const Expr missing = data_depth(product, factor_, k.size) - loaded;
  out_.when(less(0, missing), [&] { fill(at(in_l1_, 0, loaded), missing, 0); });
}

void Feeder::load_side(const Piece& k) {
  const Expr starts_span =
      feed_.side_span == feed_.chunk ? 1 : equal((k.start - slice_.start) % feed_.side_span, 0);
  out_.when(starts_span, [&] {
    if (feed_.depth > 1) out_.assign(side_slot_, 1 - side_slot_);
    out_.assign(side_start_, k.start);
    const Expr first = k.start / (factor_.sparse() ? 4 : kMxBlock);
    const int64_t available = left_ ? factor_.side.cols : factor_.side.rows;
    const Expr count =
        smaller(side_depth(factor_, smaller(feed_.side_span, slice_.end() - k.start)), available - first);
    load(side_in_l1_, at(side_source_, width_.start, first), factor_.side,
         out_.let(name_ + "_groups", count));
  });
}

void Feeder::place_chunk(const Piece& k) {
  chunk_ = k;
  // A kept operand still takes its turn in the ring when it loads nothing: that is what orders a later
  // reload behind the last use of the old tile.
  Expr slot = ring_.slot();
  if (feed_.kept) slot = feed_.chunks > 1 ? k.start / feed_.chunk : kept_slot_;
  const Layout layout = by_column(factor_.data.layout) ? Layout::kZn : Layout::kNative;
  in_l1_ = box(Space::kL1, factor_.data.type, feed_.l1.address(slot), feed_.width,
               feed_.chunk / (factor_.sparse() ? 2 : 1), layout);
  if (factor_.side) {
    const Layout along_k = factor_.sparse() ? Layout::kNz : Layout::kZz;
    side_in_l1_ = box(Space::kL1, factor_.side.type, feed_.side_l1.address(side_slot_), feed_.width,
                      side_depth(factor_, feed_.side_span), left_ ? along_k : transposed(along_k));
  }
}

void Feeder::when_fresh(const std::function<void()>& fetch) {
  out_.when(fresh_, [&] {
    if (kept_slot_.is_variable()) out_.assign(kept_slot_, 1 - kept_slot_);
    fetch();
  });
}

void Feeder::with_chunk(const Piece& k, const std::function<void()>& also_load,
                        const std::function<void()>& use) {
  place_chunk(k);
  ring_.acquire();
  if (handover_) handover_->await_tile();
  when_fresh([&] {
    if (!handover_) load_data(k);
    if (handover_ && handover_->through_gm()) load(in_l1_, handover_->slot_in_gm(), job_.weight_ring, k.size);
    if (factor_.side) load_side(k);
  });
  if (handover_ && handover_->through_gm()) handover_->free_tile();
  also_load();
  ring_.hand_over();
  use();
  if (handover_ && !handover_->through_gm()) handover_->free_tile();
  ring_.release();
}

void Feeder::supply_chunk(const Piece& k, const std::function<void(const Piece&, const Operand&)>& make) {
  place_chunk(k);
  handover_->await_room();
  when_fresh([&] { make(width_, handover_->through_gm() ? handover_->slot_in_gm() : in_l1_); });
  handover_->announce_tile();
  ring_.advance();
}

Feeder::InL0 Feeder::move(const Piece& width, const Piece& k, const Expr& slot) {
  const Expr within = width.start - width_.start;
  const Expr depth = data_depth(job_.product, factor_, k.size);
  InL0 moved{
      box(left_ ? Space::kL0a : Space::kL0b, factor_.data.type, feed_.l0.address(slot), width.size, depth)};
  out_.add(sized("move", moved.data,
                 at(in_l1_, within, (k.start - chunk_.start) / (factor_.sparse() ? 2 : 1)), width.size,
                 depth));
  if (!factor_.side) return moved;
  const Space store = factor_.sparse() ? Space::kIndex : left_ ? Space::kScaleA : Space::kScaleB;
  const Expr groups = side_depth(factor_, k.size);
  moved.side = box(store, factor_.side.type, feed_.side_l0.address(slot), width.size, groups,
                   factor_.sparse() ? side_in_l1_.layout : Layout::kNative);
  out_.add(sized("move", *moved.side,
                 at(side_in_l1_, within, (k.start - side_start_) / (factor_.sparse() ? 4 : kMxBlock)),
                 width.size, groups));
  return moved;
}

}  // namespace cubesim
