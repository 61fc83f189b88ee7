// The cube section of one product: for each pass, a K loop into L0C and then the fixpipe.
#include "runtime/lower/feeder.h"
#include "runtime/lower/sections.h"

namespace cubesim {
namespace {

class CubeWriter {
 public:
  CubeWriter(Builder& out, const Job& job, const Chip& chip)
      : out_(out),
        job_(job),
        chip_(chip),
        product_(job.product),
        t_(job.tiling),
        a_(out, job, chip, true),
        b_(out, job, chip, false),
        l0_(out, "l0_slot", Pipe::kMte1, Pipe::kCube, 0, t_.a.l0.count),
        sums_(out, "sum_slot", Pipe::kCube, Pipe::kFixpipe, 0, t_.sums.count) {
    if (t_.b.l0.count != t_.a.l0.count)
      own_l0b_.emplace(out, "l0b_slot", Pipe::kMte1, Pipe::kCube, 2, t_.b.l0.count);
    if (product_.bias) {
      table_.emplace(out, "bt_slot", Pipe::kMte1, Pipe::kCube, 4, t_.bias_table.count);
      if (t_.bias_l1.count > 1) bias_slot_ = out.variable("bias_slot", 0);
    }
    if (t_.words_l1.count > 0)
      words_.emplace(out, "words_slot", Pipe::kMte2, Pipe::kFixpipe, 0, t_.words_l1.count);
    if (job.streams_to_vector()) workspace_slot_ = out.variable("pass_slot", 0);
  }

  void write() {
    std::vector<const Ring*> rings = {&a_.ring(), &b_.ring(), &l0_};
    if (!job_.schedule.unit_flag) rings.push_back(&sums_);
    for (const auto* ring : {&own_l0b_, &table_, &words_}) {
      if (*ring) rings.push_back(&**ring);
    }
    out_.comment("Every slot starts free.");
    for (const Ring* ring : rings) ring->prime();
    if (b_.handover()) b_.handover()->prime();
    for_each_pass(out_, job_, [&](const Pass& pass) {
      pass_ = pass;
      multiply();
      store();
    });
    out_.comment("Leave no flag set.");
    for (const Ring* ring : rings) ring->drain();
    for (int64_t i = 0; i < job_.passes_in_flight() && job_.streams_to_vector(); ++i)
      out_.add(cross_wait(kSumsTaken));
    if (!job_.reduces()) return;
    out_.comment("The vector cores start once every slice is stored.");
    out_.add(cross_set(Pipe::kFixpipe, kAllCubesDone, Scope::kAll));
    out_.add(cross_wait(kAllCubesDone));
    out_.add(cross_set(Pipe::kFixpipe, kSumsReady, Scope::kGroup));
  }

 private:
  void for_each_tile(const std::function<void(const Piece&, const Piece&, const Operand&)>& body) {
    out_.pieces("i", pass_.m, t_.pass_m, t_.m0, [&](const Piece& m) {
      out_.pieces("j", pass_.n, t_.pass_n, t_.n0, [&](const Piece& n) {
        const Expr index = (m.start - pass_.m.start) / t_.m0 * ceil_div(t_.pass_n, t_.n0) +
                           (n.start - pass_.n.start) / t_.n0;
        body(m, n,
             local_tile(Space::kL0c, product_.sum,
                        t_.sums.address(sums_.slot()) + index * t_.sum_tile.count(), m.size, n.size));
      });
    });
  }

  Operand row_in_l1(const Slots& slots, const Expr& slot, DType type) const {
    return local_tile(Space::kL1, type, slots.address(slot), 1, t_.pass_n, Layout::kNd);
  }

  void load_row(const Operand& to, const Matrix& from) {
    out_.add(
        transfer("load", to, batch_matrix(out_, from, pass_.batch).at(0, pass_.n.start), 1, pass_.n.size));
  }

  // Under split-K only the first slice starts from the bias.
  Expr takes_bias(const Piece& k) const { return product_.bias ? equal(k.start, 0) : 0; }

  void multiply() {
    a_.begin_pass(pass_);
    b_.begin_pass(pass_);
    if (words_) {
      words_->acquire();
      load_row(row_in_l1(t_.words_l1, words_->slot(), DType::kU64), product_.words);
      words_->hand_over();
    }
    if (!job_.schedule.unit_flag) sums_.acquire();
    const bool a_outer = t_.a.chunk >= t_.b.chunk;
    const int64_t long_chunk = std::max(t_.a.chunk, t_.b.chunk);
    const int64_t short_chunk = std::min(t_.a.chunk, t_.b.chunk);
    out_.pieces("k_outer", pass_.k, t_.slice, long_chunk, [&](const Piece& outer) {
      with_chunk(a_outer, outer, [&] {
        out_.pieces("k_inner", outer, long_chunk, short_chunk, [&](const Piece& inner) {
          with_chunk(!a_outer, inner, [&] {
            out_.pieces("k", inner, short_chunk, t_.k0, [&](const Piece& k) {
              for_each_tile(
                  [&](const Piece& m, const Piece& n, const Operand& sums) { step(m, n, k, sums); });
            });
          });
        });
      });
    });
  }

  void with_chunk(bool left, const Piece& k, const std::function<void()>& use) {
    const auto load_bias = [&] {
      out_.when(left ? 0 : takes_bias(k), [&] {
        if (bias_slot_.is_variable()) out_.assign(bias_slot_, 1 - bias_slot_);
        load_row(row_in_l1(t_.bias_l1, bias_slot_, product_.bias.type), product_.bias);
      });
    };
    (left ? a_ : b_).with_chunk(k, load_bias, use);
  }

  void step(const Piece& m, const Piece& n, const Piece& k, const Operand& sums) {
    const Expr first = equal(k.start, pass_.k.start);
    l0_.acquire();
    const Feeder::InL0 a = a_.move(m, k, l0_.slot());
    if (own_l0b_) own_l0b_->acquire();
    const Feeder::InL0 b = b_.move(n, k, own_l0b_ ? own_l0b_->slot() : l0_.slot());
    l0_.hand_over();

    Instruction mmad{.def = op_named("mmad"),
                     .tiles = {{Role::kOut, sums}, {Role::kA, a.data}, {Role::kB, b.data}},
                     .attrs = {{Attr::kInit, first}}};
    if (a.side) mmad.tiles[Role::kSideA] = *a.side;
    if (b.side) mmad.tiles[Role::kSideB] = *b.side;
    if (product_.hf32 != Hf32::kOff) mmad.set_word(Attr::kHf32, product_.hf32);
    if (product_.exponent != 0) mmad.attrs[Attr::kExponent] = product_.exponent;
    if (job_.schedule.unit_flag)
      mmad.attrs[Attr::kUnitFlag] = select(at_least(k.end(), pass_.k.end()), kUnitFlagFlip, kUnitFlagKeep);
    const Expr issued_m = pad_rows(mmad, m);
    const Expr small = less((issued_m / kFractalLines) * (n.size / kFractalLines), chip_.safe_mmad_fractals);
    out_.when(both(small, equal(first, 0)), [&] { out_.add(barrier(Pipe::kCube)); });
    out_.when(
        takes_bias(k), [&] { add_with_bias(mmad, n); }, [&] { out_.add(mmad); });
    l0_.release();
    if (own_l0b_) own_l0b_->release();
  }

  // The cube is given whole fractals of rows. They cost no more, one row would select its GEMV mode, and only
  // whole fractals count towards the size that needs no barrier. Returns the m that it is given.
  Expr pad_rows(Instruction& mmad, const Piece& m) const {
    if (product_.m % kFractalLines == 0 && t_.core_m % kFractalLines == 0 && t_.m1 % kFractalLines == 0)
      return m.size;
    Expr padded = divide_up(m.size, kFractalLines) * kFractalLines;
    mmad.tiles[Role::kOut].box_rows = padded;
    mmad.tiles[Role::kA].box_rows = padded;
    mmad.attrs[Attr::kRows] = m.size;
    return padded;
  }

  void add_with_bias(Instruction mmad, const Piece& n) {
    const Operand row =
        local_tile(Space::kBt, product_.sum, t_.bias_table.address(table_->slot()), 1, n.size);
    table_->acquire();
    out_.add(transfer("move", row,
                      row_in_l1(t_.bias_l1, bias_slot_, product_.bias.type).at(0, n.start - pass_.n.start), 1,
                      n.size));
    table_->hand_over();
    mmad.tiles[Role::kBias] = row;
    out_.add(std::move(mmad));
    table_->release();
  }

  Operand destination() {
    if (job_.sums_in_ub.count > 0) return pass_in_ub(job_, workspace_slot_, chip_);
    if (job_.streams_to_vector()) return pass_workspace(job_, workspace_slot_);
    if (!job_.reduces()) return batch_matrix(out_, product_.out, pass_.batch);
    return job_.workspace.operand((pass_.batch.linear * t_.slices + pass_.slice) *
                                  (product_.m * job_.workspace.pitch));
  }

  // Each vector core gets the part of a tile that lies in its share of the pass's rows.
  void store_to_ub(const Operand& slot, const Piece& m, const Piece& n, const Operand& sums) {
    const Expr share = out_.let("share", fractal_share(pass_.m.size, chip_));
    out_.loop("owner", 0, chip_.vectors_per_core, 1, [&](const Expr& owner) {
      const Expr own_first = out_.let("own_first", pass_.m.start + share * owner);
      const Expr first = out_.let("first", larger(m.start, own_first));
      const Expr rows = out_.let("height", smaller(m.end(), own_first + share) - first);
      Operand to = slot.at(first - own_first, n.start - pass_.n.start);
      to.owner = owner;
      Instruction fixpipe = transfer("fixpipe", to, sums.at(first - m.start, 0), rows, n.size);
      fixpipe.attrs[Attr::kDual] = equal(m.size, share * 2);
      if (job_.schedule.unit_flag) fixpipe.attrs[Attr::kUnitFlag] = kUnitFlagFlip;
      out_.when(less(0, rows), [&] { out_.add(fixpipe); });
    });
  }

  void store() {
    const bool streams = job_.streams_to_vector();
    const Operand result = destination();
    if (streams) out_.add(cross_wait(kSumsTaken));
    if (!job_.schedule.unit_flag) sums_.hand_over();
    for_each_tile([&](const Piece& m, const Piece& n, const Operand& sums) {
      if (job_.sums_in_ub.count > 0) return store_to_ub(result, m, n, sums);
      const Operand to =
          streams ? result.at(m.start - pass_.m.start, n.start - pass_.n.start) : result.at(m.start, n.start);
      Instruction fixpipe = transfer("fixpipe", to, sums, m.size, n.size);
      if (!job_.workspace) add_conversion(fixpipe, product_.conversion);
      if (t_.slices > 1 && !job_.reduces()) fixpipe.set_word(Attr::kAtomic, Atomic::kAdd);
      if (job_.schedule.unit_flag) fixpipe.attrs[Attr::kUnitFlag] = kUnitFlagFlip;
      if (words_) {
        const Operand words = local_tile(Space::kFb, DType::kU64, 0, 1, n.size);
        fixpipe.tiles[Role::kWords] = words;
        out_.add(transfer("move", words,
                          row_in_l1(t_.words_l1, words_->slot(), DType::kU64).at(0, n.start - pass_.n.start),
                          1, n.size));
        out_.add(barrier(Pipe::kFixpipe));
      }
      out_.add(std::move(fixpipe));
    });
    if (job_.schedule.unit_flag) {
      sums_.advance();
    } else {
      sums_.release();
    }
    if (words_) words_->release();
    if (!streams) return;
    out_.add(cross_set(Pipe::kFixpipe, kSumsReady, Scope::kGroup));
    if (job_.passes_in_flight() > 1) out_.assign(workspace_slot_, 1 - workspace_slot_);
  }

  Builder& out_;
  const Job& job_;
  const Chip& chip_;
  const Product& product_;
  const Tiling& t_;
  Feeder a_, b_;
  Ring l0_, sums_;
  std::optional<Ring> own_l0b_, table_, words_;  // L0B has a ring of its own if its depth is not L0A's
  Expr bias_slot_, workspace_slot_;
  Pass pass_;
};

}  // namespace

void write_cube_job(Builder& out, const Job& job, const Chip& chip) { CubeWriter(out, job, chip).write(); }

}  // namespace cubesim
