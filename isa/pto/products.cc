// tmatmul and tgemv, each in its six forms.
#include "base/error.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {
namespace {

struct Form {
  bool gemv, mx, accumulates, biased;
};

// The assembler compares valid extents, and the box where one is '?'.
void check_agreement(Reader& reader, char axis, const TileHandle& first, bool first_rows,
                     const TileHandle& second, bool second_rows) {
  const auto box = [](const TileHandle& tile, bool rows) { return rows ? tile.rows : tile.cols; };
  const auto valid = [](const TileHandle& tile, bool rows) {
    return (rows ? tile.valid_rows : tile.valid_cols).constant();
  };
  const int64_t one = valid(first, first_rows).value_or(box(first, first_rows));
  const int64_t other = valid(second, second_rows).value_or(box(second, second_rows));
  const bool fixed = valid(first, first_rows) && valid(second, second_rows);
  if (one == other || (!fixed && box(first, first_rows) == box(second, second_rows))) return;
  reader.breaks_rule("{} is {} in {} but {} in {}, and the assembler rejects that. Make them equal.", axis,
                     one, first.name, other, second.name);
}

// The cube reads the A of a one-row product as a flat vector, and any other A as fractals.
Expr rows_of_product(Reader& reader, const Form& form, const TileHandle& a, const Expr& k) {
  const bool flat = a.layout == Layout::kNd;
  const int64_t line = line_elements(Space::kL0a, a.type);
  if (form.gemv ? !flat : flat && !reader.has_a5_headers()) {
    reader.expect(
        at_least(line, k), FindingKind::kChip,
        fmt::format("{} is {}, so the chip misreads it past its first {} elements. {}", a.name,
                    flat ? "a flat row, and pto.tmatmul reads fractals"
                         : "in fractals, and pto.tgemv reads a flat row",
                    line, flat ? "Use pto.tgemv." : "Give it a box of one row, or use pto.tmatmul."));
  }
  if (form.gemv) return 1;
  // A5 can turn that mode off. A2's header avoids it by asking for a whole fractal of rows.
  if (flat || reader.has_a5_headers()) return a.valid_rows;
  return select(equal(a.valid_rows, 1), kFractalLines, a.valid_rows);
}

Operand scales_of(Reader& reader, TileHandle& scale, const TileHandle& operand, const Expr& lines,
                  const Expr& k) {
  const bool of_left = operand.space == Space::kL0a;
  bind_scale(reader, scale, operand);
  if (!reader.known.addressed_scales.contains(scale.ordinal)) {
    reader.expect(scale.storage.empty() ? equal(scale.address, address_of(reader, scale)) : 0,
                  FindingKind::kChip,
                  fmt::format("The cube finds the scales of {0} by its address, and nothing puts {1} there. "
                              "Add pto.tget_scale_addr ins({0}) outs({1}).",
                              operand.name, scale.name));
  }
  if (const int64_t depth = of_left ? operand.cols : operand.rows; depth % kMxGranule != 0)
    reader.breaks_rule("An MX product needs a box of K that is a multiple of {}, and {} has {}. Enlarge it.",
                       kMxGranule, operand.name, depth);
  const Expr groups = divide_up(k, kMxGranule) * (kMxGranule / kMxBlock);
  const Expr written = scale.compact ? (of_left ? scale.valid_cols : scale.valid_rows)
                                     : Expr(of_left ? scale.cols : scale.rows);
  reader.expect(either(equal(divide_up(written, 2) * 2, groups), at_least(kFractalLines, lines)),
                FindingKind::kPitch,
                fmt::format("{} is laid out for {{}} groups of K, but the cube reads it with {{}}, which "
                            "scrambles it. Declare it with compact=1, and a valid shape that fits K.",
                            scale.name),
                {written, groups});
  return of_left ? packed(reader, scale, lines, groups) : packed(reader, scale, groups, lines);
}

void read_product(Reader& reader, Operation& op, const Form& form) {
  const size_t first = form.accumulates ? 1 : 0;
  const size_t each = form.mx ? 2 : 1;
  const size_t count = first + 2 * each + (form.biased ? 1 : 0);
  const DataOperands names = data_operands(op, count, count);
  const TileHandle& a = reader.tile(names.ins[first]);
  const TileHandle& b = reader.tile(names.ins[first + each]);
  const TileHandle& out = reader.tile(names.out);
  if (a.space != Space::kL0a || b.space != Space::kL0b)
    refuse(fmt::format("a {} on tiles that are not left and right", op.name));
  if (!form.gemv) {
    check_agreement(reader, 'M', a, true, out, true);
    check_agreement(reader, 'K', a, false, b, true);
    check_agreement(reader, 'N', b, false, out, false);
  }
  const Expr& k = form.gemv && !form.mx ? b.valid_rows : a.valid_cols;
  const Expr m = rows_of_product(reader, form, a, k);
  const Expr& n = b.valid_cols;
  Instruction mmad{.def = op_named("mmad"),
                   .tiles = {{Role::kOut, packed(reader, out, m, n)},
                             {Role::kA, packed(reader, a, m, k)},
                             {Role::kB, packed(reader, b, k, n)}},
                   .attrs = {{Attr::kInit, form.accumulates ? 0 : 1}}};
  if (form.biased) mmad.tiles[Role::kBias] = box_of(reader, reader.tile(names.ins.back()));
  if (form.accumulates) {
    const TileHandle& sum = reader.tile(names.ins[0]);
    reader.expect(
        equal(sum.address, out.address), FindingKind::kChip,
        fmt::format("The chip adds onto {} and never reads {}, which is other bytes. Name one tile as both.",
                    out.name, sum.name));
  }
  if (form.mx) {
    mmad.tiles[Role::kSideA] = scales_of(reader, reader.tile(names.ins[first + 1]), a, m, k);
    mmad.tiles[Role::kSideB] = scales_of(reader, reader.tile(names.ins[first + 3]), b, n, k);
  }
  add_unit_flag(mmad, op, "accPhase");
  reader.out.add(std::move(mmad));
}

}  // namespace

OpTable product_ops() {
  OpTable table;
  for (const bool gemv : {false, true}) {
    for (const bool mx : {false, true}) {
      for (const std::string_view ending : {"", ".acc", ".bias"}) {
        const Form form{gemv, mx, ending == ".acc", ending == ".bias"};
        table[fmt::format("pto.{}{}{}", gemv ? "tgemv" : "tmatmul", mx ? ".mx" : "", ending)] =
            [form](Reader& reader, Operation& op) { read_product(reader, op, form); };
      }
    }
  }
  return table;
}

}  // namespace cubesim::pto
