// Pushes and pops: how a FIFO's entries get from one kind of core to the other, through GM or directly.
#include "base/error.h"
#include "base/text.h"
#include "isa/pto/fifo_protocol.h"
#include "isa/pto/fifo_setup.h"
#include "isa/pto/ops.h"
#include "isa/pto/stores.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {
namespace {

// One push, pop, allocation or free.
class Transaction {
 public:
  Transaction(Reader& reader, Operation& op, bool produces)
      : reader_(reader),
        op_(op),
        fifo_(fifo_of(reader, op)),
        ring_(ring_of(produces)),
        end_(reader, fifo_, ring_) {
    const int64_t split = op.attributes.take_integer("split").value_or(0);
    if (split < 0 || split > 4) fail("split is {}; use 0 to 4", split);
    if (split > 2 && !fifo_.gm)
      fail("split {} works only through GM; use an even extent and split {}", split, split - 2);
    split_ = split == 0 ? Split::kNone : (split % 2 == 1 ? Split::kRows : Split::kColumns);
    is_odd_ = split > 2;
    if (ring_.is_split.value_or(split != 0) != (split != 0))
      fail("this FIFO mixes split = 0 with another split; use one or the other");
    ring_.is_split = split != 0;
    check_split(split, produces == on_cube());
    reader.found.has_unsplit_fifo |= split == 0;
    for (size_t i = 1; i < op.tokens.size(); ++i) {
      if (!op.tokens[i - 1].is("aiv_subblockid") || op.operands.empty()) continue;
      subblock_ = reader.scalar(op.operands.back());
      op.operands.pop_back();
    }
  }

  void allocate() {
    end_.await_room(storing_pipe());
    reader_.define(op_, entry_view(ring_.passed));
  }

  void push() {
    if (has_views()) return end_.announce_entry(storing_pipe());
    if (op_.operands.size() != 1) fail("write it as {}(%tile : type)", op_.name);
    const TileHandle& tile = reader_.tile(op_.operands[0]);
    if (tile.space != (on_cube() ? Space::kL0c : Space::kUb))
      fail("{} takes {} tile, and {} is not one", op_.name, on_cube() ? "an acc" : "a vec", tile.name);
    end_.await_room(storing_pipe());
    if (on_cube()) {
      push_sums(tile);
    } else {
      const Operand to = fifo_.gm ? in_gm(ring_.passed, tile.type, tile) : part_of_l1_slot(tile);
      Instruction store = transfer("store", to, box_of(reader_, tile), tile.valid_rows, tile.valid_cols);
      store.attrs[Attr::kEntry] = ring_.passed;
      if (!fifo_.gm) expect_room(to.box_rows, to.box_cols, to.type);
      reader_.out.add(std::move(store));
    }
    end_.announce_entry(storing_pipe());
  }

  void pop() {
    const Expr entry = reader_.out.variable("popped", ring_.passed);
    if (has_views()) {
      end_.await_entry(Pipe::kMte2);
      return reader_.define(op_, entry_view(entry));
    }
    std::vector<Expr> valid;
    for (const std::string& name : op_.operands) valid.push_back(reader_.scalar(name));
    TileHandle& tile = add_typed_tile(
        reader_, read_tile_type(reader_, op_.result_type(), op_.results.empty() ? "" : op_.results[0]),
        valid);
    if (tile.space != (on_cube() ? Space::kL1 : Space::kUb))
      fail("{} gives a {} tile; correct its type", op_.name, on_cube() ? "mat" : "vec");
    tile.address = reader_.out.let("slot", local_slot(entry));
    reader_.define(op_, &tile);
    end_.await_entry(fifo_.gm ? Pipe::kMte2 : using_pipe());
    if (!fifo_.gm) return claim_slot(entry);
    reader_.out.add(transfer("load", box_of(reader_, tile), in_gm(entry, tile.type, tile), tile.valid_rows,
                             tile.valid_cols));
    end_.free_slot(Pipe::kMte2);
  }

  // A tile that came through GM gave its slot back as soon as it was loaded.
  void free() {
    if (has_views()) return end_.free_slot(Pipe::kMte2);
    if (fifo_.gm) return;
    claim_slot(ring_.freed);
    end_.free_slot(using_pipe());
  }

 private:
  bool on_cube() const { return reader_.kind == CoreKind::kCube; }
  bool has_views() const { return fifo_.gm && !fifo_.gm->shape.empty(); }
  Pipe storing_pipe() const { return on_cube() ? Pipe::kFixpipe : Pipe::kMte3; }
  Pipe using_pipe() const { return on_cube() ? Pipe::kMte1 : Pipe::kVector; }

  Ring& ring_of(bool produces) const {
    if (op_.name.ends_with("_aiv") != on_cube())
      fail("{} is for {} core; move it to that function or section", op_.name,
           on_cube() ? "a vector" : "the cube");
    const bool to_vector = produces == on_cube();
    std::optional<Ring>& ring = to_vector ? fifo_.to_vector : fifo_.to_cube;
    if (!ring)
      fail("this FIFO does not go to the {}; give it dir_mask = {} or 3",
           to_vector ? "vector cores" : "cube core", to_vector ? 1 : 2);
    return *ring;
  }

  Expr local_slot(const Expr& entry) const {
    return ring_.consumer_buffer + entry % (fifo_.gm ? fifo_.local_slots : fifo_.slots) * fifo_.slot_size;
  }

  void claim_slot(const Expr& entry) const {
    reader_.out.add(claim({.space = on_cube() ? Space::kL1 : Space::kUb,
                           .type = DType::kU8,
                           .layout = Layout::kNd,
                           .address = local_slot(entry),
                           .box_rows = 1,
                           .box_cols = fifo_.slot_size},
                          using_pipe()));
  }

  // The extent of the first vector core's half, given this core's. Of an odd extent it has the larger.
  Expr first_half(const Expr& own) const { return is_odd_ ? own + subblock_ : own; }
  Expr whole_extent(const Expr& own) const { return first_half(own) * 2 - (is_odd_ ? 1 : 0); }

  Expr slot_in_gm(const Expr& entry, DType type) const {
    return (ring_.gm_start + entry % fifo_.slots * fifo_.slot_size) * 8 / bits_of(type);
  }

  // An entry is row-major and packed. A vector core has its own half of it.
  Operand in_gm(const Expr& entry, DType type, const TileHandle& tile) const {
    const Split split = on_cube() ? Split::kNone : split_;
    const Expr& rows = tile.valid_rows;
    const Expr& cols = tile.valid_cols;
    const Expr all_rows = split == Split::kRows ? whole_extent(rows) : rows;
    const Expr pitch = split == Split::kColumns ? whole_extent(cols) : cols;
    expect_room(all_rows, pitch, type);
    Expr skipped = 0;
    if (split != Split::kNone)
      skipped = subblock_ * (split == Split::kRows ? first_half(rows) * cols : first_half(cols));
    return {.argument = reader_.program.arguments[fifo_.gm->argument].name,
            .type = type,
            .layout = Layout::kNd,
            .address = slot_in_gm(entry, type) + skipped,
            .box_rows = rows,
            .box_cols = cols,
            .pitch = pitch};
  }

  void expect_room(const Expr& rows, const Expr& cols, DType type) const {
    reader_.expect(
        at_least(fifo_.slot_size * 8, rows * cols * bits_of(type)), FindingKind::kBounds,
        fmt::format("This entry, of {{}}x{{}}, is larger than its slot of {} bytes. Raise slot_size.",
                    fifo_.slot_size),
        {rows, cols});
  }

  // Each kind of core states its splits, and an entry must be popped as it was pushed.
  void check_split(int64_t split, bool to_vector) const {
    const std::string ring = fifo_.name + (to_vector ? " to vector" : " to cube");
    reader_.found.fifo_splits[ring].insert(split);
    if (fifo_.forbids_split && split != 0)
      reader_.breaks_rule("This FIFO was opened with nosplit. Use split = 0, or drop nosplit.");
    if (reader_.peer == nullptr || !reader_.peer->fifo_splits.contains(ring) ||
        reader_.peer->fifo_splits.at(ring).contains(split))
      return;
    reader_.out.add(
        Check{0, Severity::kError, FindingKind::kShape,
              fmt::format("This has split = {}, and the FIFO's other end has {}. Give both the same.", split,
                          *reader_.peer->fifo_splits.at(ring).begin())});
  }

  GmView entry_view(const Expr& entry) const {
    if (!has_views())
      fail("{} needs a FIFO whose entries are views; open it with a gm_slot_tensor", op_.name);
    GmView view = *fifo_.gm;
    view.offset = slot_in_gm(entry, view.type);
    const size_t rank = view.shape.size();
    if (!on_cube() && split_ != Split::kNone && rank >= 2) {
      // The opening's view may be the whole entry, or already this core's half of it.
      const size_t axis = rank - (split_ == Split::kRows ? 2 : 1);
      Expr elements = 1;
      for (const Expr& extent : view.shape) elements = elements * extent;
      const Expr is_whole = less(fifo_.slot_size * 4, elements * bits_of(view.type));
      view.offset = view.offset + subblock_ *
                                      select(is_whole, divide_up(view.shape[axis], 2), view.shape[axis]) *
                                      view.strides[axis];
    }
    view.offset = reader_.out.let("slot", view.offset);
    return view;
  }

  // The slot has the producer's box, doubled by the split.
  Operand part_of_l1_slot(const TileHandle& tile) const {
    const Operand slot{.space = Space::kL1,
                       .type = tile.type,
                       .layout = Layout::kNz,
                       .address = local_slot(ring_.passed),
                       .box_rows = tile.rows * (split_ == Split::kRows ? 2 : 1),
                       .box_cols = tile.cols * (split_ == Split::kColumns ? 2 : 1)};
    if (tile.layout != Layout::kNz)
      reader_.breaks_rule(
          "{} goes straight into L1, so it must be NZ. Move it to a vec tile with blayout=col_major, "
          "slayout=row_major first.",
          tile.name);
    return slot.at(split_ == Split::kRows ? subblock_ * tile.valid_rows : 0,
                   split_ == Split::kColumns ? subblock_ * tile.valid_cols : 0);
  }

  void push_sums(const TileHandle& sums) const {
    const PushEpilogue& epilogue = fifo_.epilogue;
    const DType type = epilogue.type.value_or(sums.type);
    // The slot has the producer's box, halved by the split.
    const Operand to = fifo_.gm ? in_gm(ring_.passed, type, sums)
                                : Operand{.space = Space::kUb,
                                          .type = type,
                                          .address = local_slot(ring_.passed),
                                          .box_rows = sums.rows / (split_ == Split::kRows ? 2 : 1),
                                          .box_cols = sums.cols / (split_ == Split::kColumns ? 2 : 1)};
    Instruction store =
        transfer("fixpipe", to, sums_operand(reader_, sums, sums.compact), sums.valid_rows, sums.valid_cols);
    if ((epilogue.by_column && !epilogue.words) || (epilogue.by_scalar && !epilogue.word))
      fail("this FIFO scales what it pushes; put pto.set_quant_{} before this line",
           epilogue.by_column ? "vector" : "scalar");
    store.attrs[Attr::kEntry] = ring_.passed;
    if (!fifo_.gm) expect_room(to.box_rows, to.box_cols, to.type);
    if (epilogue.relu) store.attrs[Attr::kRelu] = 1;
    if (epilogue.by_scalar) store.attrs[Attr::kQuant] = *epilogue.word;
    if (epilogue.by_column) {
      store.tiles[Role::kWords] = *epilogue.words;
      reader_.out.add(barrier(Pipe::kFixpipe));
    }
    add_split(reader_, std::move(store), fifo_.gm ? Split::kNone : split_);
  }

  Reader& reader_;
  Operation& op_;
  Fifo& fifo_;
  Ring& ring_;
  RingEnd end_;
  Split split_ = Split::kNone;
  bool is_odd_ = false;
  Expr subblock_ = Expr::variable("subblock");
};

void read_slot_allocation(Reader& reader, Operation& op) { Transaction(reader, op, true).allocate(); }
void read_push(Reader& reader, Operation& op) { Transaction(reader, op, true).push(); }
void read_pop(Reader& reader, Operation& op) { Transaction(reader, op, false).pop(); }
void read_free(Reader& reader, Operation& op) { Transaction(reader, op, false).free(); }

}  // namespace

OpTable fifo_ops() {
  return {{"pto.reserve_buffer", read_reservation},
          {"pto.import_reserved_buffer", read_import},
          {"pto.aic_initialize_pipe", read_opening},
          {"pto.aiv_initialize_pipe", read_opening},
          {"pto.set_quant_vector", read_quantiser},
          {"pto.set_quant_scalar", read_quantiser},
          {"pto.talloc_to_aiv", read_slot_allocation},
          {"pto.talloc_to_aic", read_slot_allocation},
          {"pto.tpush_to_aiv", read_push},
          {"pto.tpush_to_aic", read_push},
          {"pto.tpop_from_aic", read_pop},
          {"pto.tpop_from_aiv", read_pop},
          {"pto.tfree_from_aic", read_free},
          {"pto.tfree_from_aiv", read_free}};
}

}  // namespace cubesim::pto
