// The passes that run on the vector cores before or after the products.
#include <algorithm>

#include "runtime/lower/sections.h"
#include "runtime/lower/vector_staging.h"

namespace cubesim {
namespace {

Operand as_reals(Operand tile) {
  if (is_complex(tile.type)) tile.box_cols = tile.box_cols * 2;
  tile.type = real_part(tile.type);
  return tile;
}

// A cast would turn some codes into others, so a plain copy moves them as whole numbers of the same width.
Operand as_codes(Operand tile) {
  const int bits = bits_of(tile.type);
  if (bits > 16) tile.box_cols = tile.box_cols * (bits / 32);
  tile.type = bits > 16 ? DType::kS32 : bits == 16 ? DType::kS16 : bits == 8 ? DType::kU8 : DType::kU4;
  return tile;
}

class PassWriter {
 public:
  PassWriter(Builder& out, const VectorPass& pass, const Chip& chip)
      : out_(out), pass_(pass), staging_(out, chip) {}

  void write() {
    const DType widest =
        std::ranges::max(std::array{pass_.from.type, pass_.to.type, pass_.compute}, {}, bits_of);
    if (pass_.kind == VectorPass::kRowSums) {
      sum_rows(widest);
    } else {
      const int64_t rows = pass_.to.rows;
      const int64_t cols = pass_.kind == VectorPass::kExpand ? pass_.to.cols / 2 : pass_.to.cols;
      staging_.for_each_strip(pass_.batch, rows, cols, staging_.strip(cols, widest),
                              [&](const BatchIndex& batch, const Piece& m, const Piece& n) {
                                if (pass_.kind == VectorPass::kCopy) return copy(batch, m, n);
                                expand(batch, m, n);
                              });
    }
    staging_.finish();
  }

 private:
  void copy(const BatchIndex& batch, const Piece& m, const Piece& n) {
    const Operand from = batch_matrix(out_, pass_.from, batch).at(m.start, n.start);
    const auto store = [&](const Operand& values) {
      staging_.store(batch_matrix(out_, pass_.to, batch).at(m.start, n.start), m.size, n.size,
                     [&](const Operand& tile) {
                       if (tile.type == from.type && !pass_.scale)
                         return out_.add(vector_instruction("vcast", as_codes(tile), as_codes(values)));
                       Instruction cast = vector_instruction("vcast", tile, values);
                       add_conversion(cast, {.saturate = pass_.saturate});
                       out_.add(std::move(cast));
                     });
    };
    if (!pass_.scale) return staging_.with_loaded(from, m.size, n.size, store);
    const Operand scaled = staging_.work(0, pass_.compute, m.size, n.size);
    staging_.with_loaded(from, m.size, n.size,
                         [&](const Operand& tile) { out_.add(vector_instruction("vcast", scaled, tile)); });
    staging_.with_loaded(batch_matrix(out_, pass_.scale, batch), 1, 1, [&](const Operand& scale) {
      out_.add(vector_instruction("vmul", scaled, scaled, scale));
    });
    store(scaled);
  }

  void expand(const BatchIndex& batch, const Piece& m, const Piece& n) {
    Operand to = batch_matrix(out_, pass_.to, batch).at(m.start, n.start * 2);
    staging_.with_loaded(batch_matrix(out_, pass_.from, batch).at(m.start, n.start), m.size, n.size,
                         [&](const Operand& b) {
                           for (const std::complex<double> unit :
                                {std::complex(1.0, 0.0), {0.0, pass_.conjugate_a ? -1.0 : 1.0}}) {
                             staging_.store(to, m.size, n.size * 2, [&](const Operand& tile) {
                               Instruction turn = vector_instruction("vcmul", tile, as_reals(b));
                               if (pass_.conjugate_b) turn.attrs[Attr::kConjugate] = 1;
                               turn.set_real(Attr::kP, unit.real());
                               turn.set_real(Attr::kQ, unit.imag());
                               out_.add(std::move(turn));
                             });
                             to.address = to.address + pass_.to.cols;
                           }
                         });
  }

  // A column-major source is read as it lies and summed down its columns.
  void sum_rows(DType widest) {
    const Matrix& from = pass_.from;
    const bool down = by_column(from.layout);
    const VectorStaging::Strip strip = staging_.strip(down ? from.rows : from.cols, widest);
    const int64_t share = down ? strip.cols : strip.rows;
    staging_.for_each_strip(
        pass_.batch, 1, from.rows, {1, share},
        [&](const BatchIndex& batch, const Piece& /*one*/, const Piece& kept) {
          Operand source = batch_matrix(out_, from, batch);
          Operand to = batch_matrix(out_, pass_.to, batch).at(kept.start, 0);
          if (down) {
            source.layout = Layout::kNative;
            std::swap(source.box_rows, source.box_cols);
            to = to.at(0, kept.start);
            std::swap(to.box_rows, to.box_cols);
          }
          const Operand totals = staging_.work(0, pass_.compute, down ? 1 : kept.size, down ? kept.size : 1);
          if (from.cols == 0) out_.add(transfer("fill", totals, {}, totals.box_rows, totals.box_cols));
          out_.pieces("term", {0, from.cols}, from.cols, down ? strip.rows : strip.cols,
                      [&](const Piece& terms) {
                        if (terms.size.is(0)) return;
                        const Piece& rows = down ? terms : kept;
                        const Piece& cols = down ? kept : terms;
                        staging_.with_loaded(source.at(rows.start, cols.start), rows.size, cols.size,
                                             [&](const Operand& tile) {
                                               Instruction sum = vector_instruction("vsum", totals, tile);
                                               sum.attrs[Attr::kInit] = equal(terms.start, 0);
                                               out_.add(std::move(sum));
                                             });
                      });
          staging_.store(to, totals.box_rows, totals.box_cols,
                         [&](const Operand& tile) { out_.add(vector_instruction("vcast", tile, totals)); });
        });
  }

  Builder& out_;
  const VectorPass& pass_;
  VectorStaging staging_;
};

}  // namespace

void write_vector_pass(Builder& out, const VectorPass& pass, const Chip& chip) {
  PassWriter(out, pass, chip).write();
}

}  // namespace cubesim
