#include "runtime/lower/widener.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace cubesim {
namespace {

// A multiple of every line's length.
constexpr int64_t kWideningColumns = 64;

Operand as_stored(Operand tile) {
  if (!by_column(tile.layout)) return tile;
  std::swap(tile.box_rows, tile.box_cols);
  tile.layout = transposed(tile.layout);
  return tile;
}

// The most groups that a stretch can reach into, wherever it starts.
int64_t most_groups(int64_t length, int64_t group) { return ceil_div(length - 1, group) + 1; }

Piece groups_of(Builder& out, const std::string& name, const Piece& stretch, int64_t group) {
  if (group == 1) return stretch;
  const Expr first = out.let(name, stretch.start / group);
  return {first, out.let(name + "s", divide_up(stretch.end(), group) - first)};
}

// Gives `body` each part of a stretch that one instruction can take, and that part's values: one for a group,
// or one for each element. Both are counted from the stretch's first.
void for_each_group(Builder& out, const Piece& stretch, const Piece& groups, int64_t group,
                    const std::function<void(const Piece& part, const Piece& values)>& body) {
  if (group == 1) return body({0, stretch.size}, {0, stretch.size});
  out.loop("group", 0, groups.size, 1, [&](const Expr& index) {
    const Expr start = out.let("group_start", (groups.start + index) * group - stretch.start);
    const Expr first = out.let("part", larger(start, 0));
    body({first, out.let("part_size", smaller(start + group, stretch.size) - first)}, {index, 1});
  });
}

}  // namespace

Widener::Widener(Builder& out, const Job& job, const Chip& chip, VectorStaging& staging)
    : out_(out),
      job_(job),
      chip_(chip),
      staging_(staging),
      weights_(*job.product.b.narrow),
      turned_(by_column(job.product.b.data.layout)),
      tile_cols_(turned_ ? job.tiling.b.chunk : job.tiling.b.width),
      strip_(strip_size()),
      feeder_(out, job, chip, false),
      scales_{weights_.scales, 2},
      zeros_{weights_.zeros, 3} {}

// The codes take at most half of a buffer, and the scales and the zeros a quarter each. Long rows load
// fastest, and a power of two of them seldom straddles groups.
VectorStaging::Strip Widener::strip_size() const {
  const int64_t buffer = staging_.buffer_size().count();
  const auto fits = [&](int64_t rows, int64_t cols) {
    const int64_t line = line_elements(Space::kUb, DType::kF32);
    const Bytes values = packed_size(DType::kF32, most_groups(rows, weights_.group_rows) *
                                                      round_up(most_groups(cols, weights_.group_cols), line));
    return packed_size(weights_.working, rows * cols).count() <= buffer &&
           (!weights_.scales || values.count() <= buffer / 4);
  };
  if (!fits(kFractalLines, kWideningColumns))
    fail("the UB of {} is too small to widen weights in; give it a larger ub_kib", chip_.name);
  int64_t parts = 1;
  const auto cols = [&] { return round_up(ceil_div(tile_cols_, parts), kWideningColumns); };
  while (!fits(kFractalLines, cols())) ++parts;
  int64_t rows = kFractalLines;
  while (fits(2 * rows, cols())) rows *= 2;
  return {std::min(rows, static_cast<int64_t>(std::bit_floor<uint64_t>(chip_.max_ub_load_rows))), cols()};
}

void Widener::supply(const Pass& pass) {
  feeder_.begin_pass(pass);
  codes_ = batch_matrix(out_, weights_.codes, pass.batch);
  for (GroupValues* values : {&scales_, &zeros_}) {
    if (values->matrix) values->source = batch_matrix(out_, values->matrix, pass.batch);
  }
  out_.pieces("k", pass.k, job_.tiling.slice, job_.tiling.b.chunk, [&](const Piece& k) {
    feeder_.supply_chunk(k, [&](const Piece& n, const Operand& to) {
      widen_tile(turned_ ? n : k, turned_ ? k : n, as_stored(to));
    });
  });
}

void Widener::widen_tile(const Piece& rows, const Piece& cols, const Operand& to) {
  out_.comment("The vector cores share the rows of a tile of weights.");
  const Expr share = out_.let("share", fractal_share(rows.size, chip_));
  const Expr first = out_.let("first", rows.start + share * Expr::variable("subblock"));
  const Expr end = out_.let("end", smaller(first + share, rows.end()));
  out_.loop("weight_row", first, end, strip_.rows, [&](const Expr& row) {
    rows_ = {row, out_.let("height", smaller(strip_.rows, end - row))};
    group_rows_ = groups_of(out_, "row_group", rows_, weights_.group_rows);
    out_.pieces("weight_col", cols, tile_cols_, strip_.cols, [&](const Piece& part) {
      cols_ = part;
      group_cols_ = groups_of(out_, "col_group", cols_, weights_.group_cols);
      widen_strip(to.at(row - rows.start, part.start - cols.start));
    });
  });
}

Operand Widener::group_tile(const GroupValues& values, DType type, const Expr& buffer) const {
  Operand tile = local_tile(Space::kUb, type, buffer + staging_.buffer_size().count() / 4 * values.quarter,
                            group_rows_.size, group_cols_.size);
  tile.pitch = round_up(most_groups(strip_.cols, weights_.group_cols), line_elements(Space::kUb, type));
  return tile;
}

Operand Widener::converted(const GroupValues& values) const {
  return group_tile(values, weights_.working, staging_.work(1, weights_.working, 0, 0).address);
}

// All is converted at once, which frees the buffer for the next load.
void Widener::fetch_strip(const Operand& into) {
  Operand codes;
  const auto load = [&](const Expr& buffer) {
    codes = local_tile(Space::kUb, codes_.type, buffer, rows_.size, cols_.size);
    out_.add(transfer("load", codes, codes_.at(rows_.start, cols_.start), rows_.size, cols_.size));
    for (const GroupValues* values : {&scales_, &zeros_}) {
      if (!values->matrix) continue;
      out_.add(transfer("load", group_tile(*values, values->matrix.type, buffer),
                        values->source.at(group_rows_.start, group_cols_.start), group_rows_.size,
                        group_cols_.size));
    }
  };
  // The chips take integers to f32 by way of f16, which holds every narrow value.
  const std::vector<DType>& direct = chip_.vector_types[static_cast<size_t>(codes_.type)].converts_to;
  const bool in_two_steps = into.type != DType::kF16 && std::ranges::count(direct, into.type) == 0;
  const Operand first = in_two_steps ? staging_.work(1, DType::kF16, rows_.size, cols_.size) : into;
  staging_.with_buffer(load, [&] {
    out_.add(vector_instruction("vcast", first, codes));
    for (const GroupValues* values : {&scales_, &zeros_}) {
      if (!values->matrix) continue;
      out_.add(vector_instruction("vcast", converted(*values),
                                  group_tile(*values, values->matrix.type, codes.address)));
    }
  });
  if (in_two_steps) out_.add(vector_instruction("vcast", into, first));
}

void Widener::widen_strip(const Operand& to) {
  const Operand strip = staging_.work(0, weights_.working, rows_.size, cols_.size);
  fetch_strip(strip);
  if (weights_.zeros) apply("vsub", strip, strip, zeros_);
  const bool converts = to.type != weights_.working;
  if (weights_.scales && converts) apply("vmul", strip, strip, scales_);
  staging_.store(to, rows_.size, cols_.size, [&](const Operand& tile) {
    if (converts) return out_.add(vector_instruction("vcast", tile, strip));
    apply("vmul", tile, strip, scales_);
  });
}

void Widener::apply(std::string_view opcode, const Operand& to, const Operand& from,
                    const GroupValues& values) {
  for_each_group(out_, rows_, group_rows_, weights_.group_rows, [&](const Piece& rows, const Piece& down) {
    for_each_group(out_, cols_, group_cols_, weights_.group_cols,
                   [&](const Piece& cols, const Piece& across) {
                     // The box ends where the values do, so that a single one repeats.
                     Operand repeated = converted(values).at(down.start, across.start);
                     repeated.box_rows = down.end();
                     repeated.box_cols = across.end();
                     Instruction instruction = vector_instruction(opcode, to.at(rows.start, cols.start),
                                                                  from.at(rows.start, cols.start), repeated);
                     instruction.attrs[Attr::kRows] = rows.size;
                     instruction.attrs[Attr::kCols] = cols.size;
                     out_.add(std::move(instruction));
                   });
  });
}

}  // namespace cubesim
