// .pto's loads, moves, products and stores.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/reader.h"

namespace cubesim::pto {
namespace {

std::vector<std::string> clause(const MlirOperation& op, std::string_view keyword) {
  for (size_t i = 1; i < op.tokens.size(); ++i) {
    if (op.tokens[i - 1].is(keyword)) return value_names(op.tokens[i].inner);
  }
  return {};
}

// The last word of an attribute such as `stPhase = #pto<st_phase final>`; empty if it is absent.
std::string setting(const MlirOperation& op, std::string_view key) {
  for (const Token& dictionary : op.tokens) {
    for (const Tokens& entry : comma_separated(dictionary.is_group('{') ? dictionary.inner : Tokens())) {
      if (entry[0].text == key)
        return lower(entry.back().inner.empty() ? entry.back().text : entry.back().inner.back().text);
    }
  }
  return "";
}

void add_phase(Instruction& instruction, const MlirOperation& op, std::string_view key) {
  const std::string phase = setting(op, key);
  const size_t mode = phase.empty() ? 0 : choose(key, phase, {"unspecified", "partial", "final"});
  if (mode != 0) instruction.attrs[Attr::kUnitFlag] = mode == 1 ? kUnitFlagKeep : kUnitFlagFlip;
}

Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols) {
  return {.def = op_named(opcode),
          .tiles = {{Role::kOut, to}, {Role::kA, from}},
          .attrs = {{Attr::kRows, rows}, {Attr::kCols, cols}}};
}

}  // namespace

Operand Reader::window(const GmView& view, const TileHandle& tile, Expr& rows, Expr& cols) const {
  const size_t rank = view.shape.size();
  if (rank == 0) fail("a bare pointer cannot be loaded or stored; make a view of it first");
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    if (view.shape[axis].constant() && !view.shape[axis].is(1)) refuse("a window of more than one matrix");
  }
  rows = smaller(tile.valid_rows, rank > 1 ? view.shape[rank - 2] : 1);
  cols = smaller(tile.valid_cols, view.shape.back());
  const Expr row_stride = rank > 1 ? view.strides[rank - 2] : 0;
  const Expr& col_stride = view.strides.back();
  // Where the strides do not say, the tile does: DN loads as ZN.
  const bool hinted = tile.layout != Layout::kNative && by_column(tile.layout);
  const bool column_major = row_stride.is(1) != col_stride.is(1) ? row_stride.is(1) : hinted;
  const Expr& inner_stride = column_major ? row_stride : col_stride;
  if (inner_stride.constant() && !inner_stride.is(1) && !(column_major ? rows : cols).is(1))
    refuse("a window in which neither rows nor columns lie side by side");
  return {.argument = program_.arguments[view.argument].name,
          .type = view.type,
          .layout = column_major ? Layout::kDn : Layout::kNd,
          .address = view.offset,
          .box_rows = rows,
          .box_cols = cols,
          .pitch = column_major ? col_stride : row_stride};
}

void Reader::load(const GmView& from, TileHandle& to) {
  if (to.space != Space::kL1) refuse(fmt::format("a pto.tload into {}", title_of(to.space)));
  Expr rows;
  Expr cols;
  Operand source = window(from, to, rows, cols);
  if (bits_of(source.type) == bits_of(to.type)) source.type = to.type;
  out_.add(transfer("load", box(to), source, rows, cols));
  fill_pipe_ = Pipe::kMte2;
}

// Without `compact` the whole box moves, padding and all.
void Reader::move(TileHandle& from, TileHandle& to, const Expr& row, const Expr& col) {
  const bool whole =
      !to.compact && to.space != Space::kBt && to.space != Space::kFb && to.layout != Layout::kNd;
  const Expr rows = whole ? larger(to.valid_rows, smaller(to.rows, from.rows - row)) : to.valid_rows;
  Expr cols = whole ? larger(to.valid_cols, smaller(to.cols, from.cols - col)) : to.valid_cols;
  if (to.layout == Layout::kNd)
    cols = larger(cols, smaller(divide_up(cols, kMxGranule) * kMxGranule, smaller(to.cols, from.cols - col)));
  Operand target = box(to);
  if (to.layout == Layout::kNd) target.box_cols = to.cols;
  out_.add(transfer("move", target, box(from).at(row, col), rows, cols));
}

void Reader::store(const MlirOperation& op, const std::vector<std::string>& ins, const std::string& out) {
  TileHandle& sums = tile(ins[0]);
  if (sums.space != Space::kL0c) refuse(fmt::format("a {} from {}", op.name, title_of(sums.space)));
  Expr rows = sums.valid_rows;
  Expr cols = sums.valid_cols;
  const Operand to = op.name.starts_with("pto.tstore") ? window(view(out), sums, rows, cols) : box(tile(out));
  if (to.space == Space::kL1) {
    rows = smaller(rows, to.box_rows);
    cols = smaller(cols, to.box_cols);
  }
  Instruction fixpipe = transfer("fixpipe", to, box(sums), rows, cols);
  for (const std::string& extra : std::span(ins).subspan(1)) {
    if (std::holds_alternative<Expr>(value(extra))) {
      fixpipe.attrs[Attr::kQuant] = scalar(extra);
    } else {
      fixpipe.tiles[Role::kWords] = box(tile(extra));
    }
  }
  const std::string relu = setting(op, "reluPreMode");
  if (!relu.empty() && choose("reluPreMode", relu, {"no_relu", "normal_relu"}) == 1)
    fixpipe.attrs[Attr::kRelu] = 1;
  const std::string atomic = setting(op, "atomicType");
  if (!atomic.empty() && choose("atomicType", atomic, {"atomic_none", "atomic_add"}) == 1)
    fixpipe.set_word(Attr::kAtomic, Atomic::kAdd);
  add_phase(fixpipe, op, "stPhase");
  out_.add(std::move(fixpipe));
}

// The manual puts this on MTE1 and the ISA headers on MTE2, so it follows the kernel's own flags: MTE1 if the
// load has been handed over by now.
void Reader::fill_padding(TileHandle& from, TileHandle& to) {
  if (to.space != Space::kL1 || from.space != Space::kL1 || !(address(from) == address(to)))
    refuse("a pto.tfillpad that is not in place on a mat tile");
  const int pad = to.pad != 0 ? to.pad : from.pad;
  const auto fill = [&](const Expr& row, const Expr& col, const Expr& rows) {
    Instruction instruction{.def = op_named("fill"),
                            .tiles = {{Role::kOut, box(to).at(row, col)}},
                            .attrs = {{Attr::kRows, rows}}};
    instruction.set_word(Attr::kPipe, fill_pipe_);
    instruction.set_real(Attr::kP,
                         pad < 2 || is_complex(to.type) ? 0 : (pad == 2 ? 1 : -1) * largest_value(to.type));
    out_.add(std::move(instruction));
  };
  fill(0, from.valid_cols, from.valid_rows);
  fill(from.valid_rows, 0, to.rows - from.valid_rows);
}

void Reader::bind_scale(TileHandle& scale, TileHandle& operand) {
  if (scale.space != (operand.space == Space::kL0a ? Space::kScaleA : Space::kScaleB) ||
      (operand.space != Space::kL0a && operand.space != Space::kL0b)) {
    fail(
        "a left tile takes f8E8M0 scales laid out ZZ, and a right tile NN; check the scale tile's type and "
        "layouts");
  }
  scale.operand = &operand;
  bindings_.try_emplace(scale.ordinal, operand.ordinal);
}

void Reader::multiply(const MlirOperation& op, const std::vector<std::string>& ins, TileHandle& out) {
  const std::vector<std::string> words = split(op.name, ".");
  const auto has = [&](const char* word) {
    return std::ranges::count(words, word) > 0 ? size_t{1} : size_t{0};
  };
  const size_t mx = has("mx");
  if (words.size() != 2 + mx + has("acc") + has("bias")) refuse(fmt::format("the operation '{}'", op.name));
  if (ins.size() != 2 + 2 * mx + has("acc") + has("bias"))
    fail("{} has {} inputs, which is not its number; check its ins(...)", op.name, ins.size());
  TileHandle& a = tile(ins[has("acc")]);
  TileHandle& b = tile(ins[has("acc") + 1 + mx]);
  if (a.space != Space::kL0a || b.space != Space::kL0b)
    refuse(fmt::format("a {} on tiles that are not left and right", op.name));
  const auto packed = [&](TileHandle& handle, const Expr& rows, const Expr& cols) {
    Operand operand = box(handle);
    operand.box_rows = rows;
    operand.box_cols = cols;
    return operand;
  };
  const Expr m = words[1] == "tgemv" ? 1 : a.valid_rows;
  Instruction mmad{.def = op_named("mmad"),
                   .tiles = {{Role::kOut, packed(out, m, b.valid_cols)},
                             {Role::kA, packed(a, m, a.valid_cols)},
                             {Role::kB, packed(b, a.valid_cols, b.valid_cols)}},
                   .attrs = {{Attr::kInit, has("acc") == 0 ? 1 : 0}}};
  if (has("bias") != 0) mmad.tiles[Role::kBias] = box(tile(ins.back()));
  if (has("acc") != 0 && !(address(tile(ins[0])) == address(out))) {
    mmad.tiles[Role::kBias] = packed(tile(ins[0]), m, b.valid_cols);
    mmad.attrs[Attr::kInit] = differs(address(tile(ins[0])), address(out));
  }
  for (size_t side = 0; side < 2 * mx; ++side) {
    TileHandle& scale = tile(ins[has("acc") + 1 + 2 * side]);
    bind_scale(scale, side == 0 ? a : b);
    mmad.tiles[side == 0 ? Role::kSideA : Role::kSideB] = box(scale);
  }
  add_phase(mmad, op, "accPhase");
  out_.add(std::move(mmad));
}

bool Reader::read_data(const MlirOperation& op) {
  const bool product = op.name.starts_with("pto.tmatmul") || op.name.starts_with("pto.tgemv");
  static const std::set<std::string> kOthers = {"pto.tload",          "pto.tmov",      "pto.textract",
                                                "pto.tstore",         "pto.tstore_fp", "pto.tfillpad",
                                                "pto.tget_scale_addr"};
  if (!product && !kOthers.contains(op.name)) return false;
  std::vector<std::string> ins = clause(op, "ins");
  std::vector<std::string> outs = clause(op, "outs");
  if (ins.empty() && outs.empty() && !(ins = value_names(op.tokens)).empty()) {
    outs = {ins.back()};  // MLIR's generic form lists the destination last
    ins.pop_back();
  }
  if (ins.empty() || outs.size() != 1) fail("write it as {} ins(...) outs(%tile : ...)", op.name);
  if (product) {
    multiply(op, ins, tile(outs[0]));
  } else if (op.name == "pto.tload") {
    load(view(ins[0]), tile(outs[0]));
  } else if (op.name.starts_with("pto.tstore") ||
             (op.name == "pto.tmov" && tile(ins[0]).space == Space::kL0c)) {
    store(op, ins, outs[0]);
  } else if (op.name == "pto.tfillpad") {
    fill_padding(tile(ins[0]), tile(outs[0]));
  } else if (op.name == "pto.tget_scale_addr") {
    bind_scale(tile(outs[0]), tile(ins[0]));
  } else {
    if (ins.size() != (op.name == "pto.tmov" ? 1 : 3))
      fail("pto.tmov takes a tile, and pto.textract a tile, a row and a column");
    move(tile(ins[0]), tile(outs[0]), ins.size() == 3 ? scalar(ins[1]) : 0,
         ins.size() == 3 ? scalar(ins[2]) : 0);
  }
  return true;
}

}  // namespace cubesim::pto
