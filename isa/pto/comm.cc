// pto.comm as it reads with one device: every peer is this one, and nobody else will write its memory.
#include "base/error.h"
#include "base/text.h"
#include "isa/pto/elements.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_transfers.h"

namespace cubesim::pto {
namespace {

// A tile's worth at a time. The library orders its own loads and stores.
void copy_matrix(Reader& reader, const GmView& to, const GmView& from, const TileHandle& buffer,
                 Atomic atomic) {
  const Extents whole = matrix_extents(reader, from);
  const Operand source = matrix_operand(reader, from, Layout::kNd, whole);
  const Operand target = matrix_operand(reader, to, Layout::kNd, whole);
  const Operand tile = box_of(reader, buffer);
  reader.out.loop("row", 0, whole.rows, buffer.valid_rows, [&](const Expr& row) {
    reader.out.loop("column", 0, whole.cols, buffer.valid_cols, [&](const Expr& col) {
      const Expr rows = smaller(buffer.valid_rows, whole.rows - row);
      const Expr cols = smaller(buffer.valid_cols, whole.cols - col);
      Instruction store = transfer("store", target.at(row, col), tile, rows, cols);
      if (atomic != Atomic::kNone) store.set_word(Attr::kAtomic, atomic);
      for (Instruction step : {transfer("load", tile, source.at(row, col), rows, cols), store}) {
        reader.out.add(std::move(step));
        reader.out.add(barrier(Pipe::kAll));
      }
    });
  });
}

GmView without_first_axis(GmView window, const Expr& index) {
  window.offset = window.offset + index * window.strides[0];
  window.shape.erase(window.shape.begin());
  window.strides.erase(window.strides.begin());
  return window;
}

void copy_window(Reader& reader, GmView to, GmView from, const TileHandle& buffer, Atomic atomic) {
  if (from.shape.size() > 2) {
    return reader.out.loop("matrix", 0, from.shape[0], 1, [&](const Expr& index) {
      copy_window(reader, without_first_axis(to, index), without_first_axis(from, index), buffer, atomic);
    });
  }
  for (GmView* window : {&to, &from}) {
    window->limits = from.shape;
    window->origin.assign(from.shape.size(), 0);
  }
  copy_matrix(reader, to, from, buffer, atomic);
}

void read_copy(Reader& reader, Operation& op) {
  if (op.operands.size() < 3 || op.operands.size() > 4)
    fail("write it as {}(%to, %from, buf(%tile) : ...)", op.name);
  const GmView& to = reader.view(op.operands[0]);
  const GmView& from = reader.view(op.operands[1]);
  const TileHandle& buffer = reader.tile(op.operands[2]);
  if (to.shape.size() != from.shape.size()) fail("the two windows have different ranks; give them one shape");
  if (to.shape.empty()) fail("a bare pointer has no shape; make a view of it first");
  for (const GmView* window : {&to, &from}) expect_inside(reader, *window, from.shape);
  copy_window(reader, to, from, buffer, take_atomic(op));
}

void read_notification(Reader& reader, Operation& op) {
  if (op.operands.size() != 2) fail("write it as {}(%window, %value : ...)", op.name);
  Instruction write =
      write_element(element_at(reader, reader.view(op.operands[0]), 0), reader.scalar(op.operands[1]));
  if (choose("notifyOp", op.attributes.take("notifyOp").value_or("set"), {"set", "atomic_add"}) == 1)
    write.set_word(Attr::kAtomic, Atomic::kAdd);
  reader.found.writes_scalars = true;
  reader.out.add(barrier(Pipe::kAll));
  reader.out.add(std::move(write));
}

void read_comm_wait(Reader& reader, Operation& op) {
  if (op.operands.size() != 2) fail("write it as {}(%window, %value : ...)", op.name);
  constexpr std::array kTests = {Operator::kEqual,     Operator::kNotEqual, Operator::kLess,
                                 Operator::kLessEqual, Operator::kGreater,  Operator::kGreaterEqual};
  const Operator test =
      kTests[choose("cmp", op.attributes.take("cmp").value_or("eq"), {"eq", "ne", "lt", "le", "gt", "ge"})];
  const GmView& window = reader.view(op.operands[0]);
  const Expr wanted = reader.scalar(op.operands[1]);
  const std::string message = fmt::format(
      "This waits for a word of '{}' to be {} {{}}, and it is {{}}. With one device nothing will change it, "
      "so give it that value with --arg.",
      reader.program.arguments[window.argument].name, kOperatorNames[static_cast<size_t>(test)]);
  for_each_matrix(reader, window, [&](const GmView& matrix, const Expr& /*first_row*/) {
    reader.out.loop("row", 0, matrix.shape[0], 1, [&](const Expr& row) {
      reader.out.loop("column", 0, matrix.shape[1], 1, [&](const Expr& col) {
        const Expr word = read_element(
            reader, element_at(reader, matrix, row * matrix.strides[0] + col * matrix.strides[1]));
        reader.out.add(
            Check{{test, {word, wanted}}, Severity::kError, FindingKind::kDeadlock, message, {wanted, word}});
      });
    });
  });
}

}  // namespace

OpTable comm_ops() {
  return {{"pto.comm.tput", read_copy},
          {"pto.comm.tget", read_copy},
          {"pto.comm.tnotify", read_notification},
          {"pto.comm.twait", read_comm_wait}};
}

}  // namespace cubesim::pto
