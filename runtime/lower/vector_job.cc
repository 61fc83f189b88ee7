// The vector section of one product: it widens narrow weights, adds up the slices of K, if there are several,
// and runs the epilogue.
#include <algorithm>

#include "runtime/lower/sections.h"
#include "runtime/lower/vector_staging.h"
#include "runtime/lower/widener.h"

namespace cubesim {
namespace {

class EpilogueWriter {
 public:
  EpilogueWriter(Builder& out, const Job& job, const Chip& chip)
      : out_(out),
        job_(job),
        chip_(chip),
        product_(job.product),
        staging_(out, chip, job.sums_in_ub.size * job.sums_in_ub.count) {
    if (product_.b.narrow) widener_.emplace(out, job, chip, staging_);
  }

  void write() {
    if (job_.streams_to_vector()) {
      follow_cube();
    } else if (widener_) {
      for_each_pass(out_, job_, [&](const Pass& pass) { widener_->supply(pass); });
    }
    if (widener_) widener_->finish();
    if (job_.reduces()) reduce_slices();
    staging_.finish();
  }

 private:
  DType widest() const {
    std::vector<DType> types = {product_.sum, product_.compute, product_.out.type};
    for (const PlacedStep& step : product_.steps) types.push_back(step.view.type);
    return std::ranges::max(types, {}, bits_of);
  }

  void follow_cube() {
    const Tiling& t = job_.tiling;
    const VectorStaging::Strip strip = staging_.strip(t.pass_n, widest());
    const Expr slot = out_.variable("pass_slot", 0);
    const bool in_ub = job_.sums_in_ub.count > 0;
    const Instruction taken = cross_set(in_ub ? Pipe::kVector : Pipe::kMte2, kSumsTaken, Scope::kGroup);
    for (int64_t i = 0; i < job_.passes_in_flight(); ++i) out_.add(taken);
    for_each_pass(out_, job_, [&](const Pass& pass) {
      if (widener_) widener_->supply(pass);
      out_.add(cross_wait(kSumsReady));
      out_.comment("The vector cores share the rows of a pass.");
      const Expr share = out_.let("share", in_ub ? fractal_share(pass.m.size, chip_)
                                                 : divide_up(pass.m.size, Expr::variable("subblocks")));
      const Expr first = out_.let("first", pass.m.start + share * Expr::variable("subblock"));
      const Expr end = out_.let("end", smaller(first + share, pass.m.end()));
      out_.loop("strip_row", first, end, strip.rows, [&](const Expr& row) {
        const Piece m{row, out_.let("height", smaller(strip.rows, end - row))};
        out_.pieces("strip_col", pass.n, t.pass_n, strip.cols, [&](const Piece& n) {
          begin_strip(pass.batch, m, n);
          const Expr col = n.start - pass.n.start;
          take_sums(in_ub ? pass_in_ub(job_, slot, chip_).at(m.start - first, col)
                          : pass_workspace(job_, slot).at(m.start - pass.m.start, col));
          finish_strip();
        });
      });
      out_.add(taken);
      if (job_.passes_in_flight() > 1) out_.assign(slot, 1 - slot);
    });
  }

  void take_sums(const Operand& sums) {
    if (sums.space == Space::kGm) {
      return staging_.with_loaded(sums, m_.size, n_.size, [&](const Operand& tile) {
        out_.add(vector_instruction("vcast", result_, tile));
      });
    }
    Instruction cast = vector_instruction("vcast", result_, sums);
    cast.attrs[Attr::kRows] = m_.size;
    cast.attrs[Attr::kCols] = n_.size;
    out_.add(std::move(cast));
  }

  void reduce_slices() {
    const int64_t slices = job_.tiling.slices;
    out_.add(cross_wait(kSumsReady));
    staging_.for_each_strip(
        product_.batch, product_.m, product_.n, staging_.strip(product_.n, widest()),
        [&](const BatchIndex& batch, const Piece& m, const Piece& n) {
          begin_strip(batch, m, n);
          const Operand total =
              staging_.work(result_.type == product_.sum ? 0 : 1, product_.sum, m.size, n.size);
          out_.comment("In slice order, so that the result repeats.");
          out_.loop("slice", 0, slices, 1, [&](const Expr& slice) {
            const Operand part =
                job_.workspace.operand((batch.linear * slices + slice) * (product_.m * job_.workspace.pitch))
                    .at(m.start, n.start);
            staging_.with_loaded(part, m.size, n.size, [&](const Operand& tile) {
              out_.when(
                  equal(slice, 0), [&] { out_.add(vector_instruction("vcast", total, tile)); },
                  [&] { out_.add(vector_instruction("vadd", total, total, tile)); });
            });
          });
          if (total.type != result_.type) out_.add(vector_instruction("vcast", result_, total));
          finish_strip();
        });
  }

  void begin_strip(const BatchIndex& batch, const Piece& m, const Piece& n) {
    batch_ = batch;
    m_ = m;
    n_ = n;
    result_ = staging_.work(0, product_.steps.empty() ? product_.sum : product_.compute, m.size, n.size);
  }

  Operand window(const Matrix& matrix) {
    return batch_matrix(out_, matrix, batch_)
        .at(matrix.rows == 1 ? 0 : m_.start, matrix.cols == 1 ? 0 : n_.start);
  }

  void with_window(const Matrix& matrix, const std::function<void(const Operand&)>& use) {
    staging_.with_loaded(window(matrix), matrix.rows == 1 ? 1 : m_.size, matrix.cols == 1 ? 1 : n_.size, use);
  }

  void scale(const Operand& to, const Operand& from, std::complex<double> constant) {
    Instruction instruction = vector_instruction(product_.complex ? "vcmul" : "vmul", to, from);
    instruction.set_real(Attr::kP, constant.real());
    instruction.set_real(Attr::kQ, constant.imag());
    out_.add(std::move(instruction));
  }

  void activate(const Operand& to, const Operand& from, const Step& step) {
    Instruction instruction = vector_instruction("vactivate", to, from);
    instruction.set_word(Attr::kFunction, step.function);
    instruction.set_real(Attr::kP, step.p);
    instruction.set_real(Attr::kQ, step.q);
    out_.add(std::move(instruction));
  }

  void combine(std::string_view opcode, const Operand& with) {
    out_.add(vector_instruction(opcode, result_, result_, with));
  }

  void add_term(const PlacedStep& placed, const Operand& spare) {
    if (placed.step.constant == 1.0 && !placed.factor)
      return with_window(placed.view, [&](const Operand& tile) { combine("vadd", tile); });
    with_window(placed.view, [&](const Operand& tile) { scale(spare, tile, placed.step.constant); });
    if (placed.factor)
      with_window(placed.factor,
                  [&](const Operand& tile) { out_.add(vector_instruction("vmul", spare, spare, tile)); });
    combine("vadd", spare);
  }

  void write_step(const PlacedStep& placed) {
    const Step& step = placed.step;
    const Operand spare = staging_.work(1, product_.compute, m_.size, n_.size);
    switch (step.kind) {
      case Step::kScale: return scale(result_, result_, step.constant);
      case Step::kMultiply:
        return with_window(placed.view, [&](const Operand& tile) { combine("vmul", tile); });
      case Step::kAdd: return add_term(placed, spare);
      case Step::kActivate: return activate(result_, result_, step);
      case Step::kGradient:
        with_window(placed.view, [&](const Operand& tile) { activate(spare, tile, step); });
        return combine("vmul", spare);
      case Step::kGate:
        return with_window(placed.view, [&](const Operand& tile) {
          combine("vmul", tile);
          combine("vadd", tile);
        });
      case Step::kSave:
        return staging_.store(window(placed.view), m_.size, n_.size, [&](const Operand& tile) {
          out_.add(vector_instruction("vcast", tile, result_));
        });
      case Step::kAmax:
        return staging_.store(
            window(placed.view), 1, 1,
            [&](const Operand& tile) { out_.add(vector_instruction("vamax", tile, result_)); }, Atomic::kMax);
    }
  }

  void finish_strip() {
    for (const PlacedStep& step : product_.steps) write_step(step);
    staging_.store(window(product_.out), m_.size, n_.size, [&](const Operand& tile) {
      Instruction cast = vector_instruction("vcast", tile, result_);
      add_conversion(cast, product_.conversion);
      if (const auto& seed = product_.conversion.stochastic_seed) {
        cast.attrs[Attr::kSeed] = static_cast<int64_t>(*seed);
        cast.attrs[Attr::kPosition] = (batch_.linear * product_.m + m_.start) * product_.n + n_.start;
        cast.attrs[Attr::kPositionPitch] = product_.n;
      }
      if (!product_.words) return out_.add(cast);
      with_window(product_.words, [&](const Operand& words) {
        cast.tiles[Role::kWords] = words;
        out_.add(cast);
      });
    });
  }

  Builder& out_;
  const Job& job_;
  const Chip& chip_;
  const Product& product_;
  VectorStaging staging_;
  std::optional<Widener> widener_;
  BatchIndex batch_;
  Piece m_, n_;
  Operand result_;
};

}  // namespace

void write_vector_job(Builder& out, const Job& job, const Chip& chip) {
  EpilogueWriter(out, job, chip).write();
}

}  // namespace cubesim
