// The instructions that carry tiles from one memory to another, and the one that sets them.
#include "base/error.h"
#include "base/text.h"
#include "isa/arithmetic/conversion.h"
#include "isa/numbers/convert.h"
#include "isa/op/cache_hint.h"
#include "isa/ops/table.h"
#include "isa/ops/transfer_keys.h"
#include "isa/ops/transfer_rules.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using Space::kGm, Space::kL1, Space::kL0a, Space::kL0b, Space::kL0c, Space::kBt, Space::kFb, Space::kScaleA,
    Space::kScaleB, Space::kUb;

// Both ends take their size from the on-chip window, `measure`, unless `rows` and `cols` clip it.
void size_by(Op& op, const Tile& measure) {
  const int64_t rows = op.has(Attr::kRows) ? op.integer(Attr::kRows) : measure.rows;
  const int64_t cols = op.has(Attr::kCols) ? op.integer(Attr::kCols) : measure.cols;
  for (auto& [role, use] : op.operands) {
    if (use.access == Access::kScratch) continue;
    use.tile.rows = *role == Role::kWords ? 1 : rows;
    use.tile.cols = cols;
  }
}

// A transfer into L1's fractals writes whole lines, and so does a load that pads.
void touch_whole_lines(Op& op) {
  TileUse& out = op.operands[Role::kOut];
  if ((out.tile.space == kL1 && is_fractal(out.tile.layout)) || op.has(vector_attr::kPad))
    out.touch_up_to(out.tile.whole_lines());
}

void fill_line_ends(const Op& op, const Memories& memories) {
  Tile rest = op.touched(Role::kOut);
  if (by_column(rest.layout)) {
    rest.row += op.out().rows;
    rest.rows -= op.out().rows;
  } else {
    rest.col += op.out().cols;
    rest.cols -= op.out().cols;
  }
  fill_tile(memories.of(rest), rest, pad_code(op.word<Pad>(vector_attr::kPad), rest.type));
}

void copy(const Op& op, const Memories& memories) {
  copy_tile(memories.of(op.out()), op.out(), memories.of(op.a()), op.a());
}

void require_one_type(const Op& op) {
  if (op.a().type == op.out().type) return;
  fail("{} does not convert {} to {}; give both one type", op.def->name, name_of(op.a().type),
       name_of(op.out().type));
}

void check_atomic(const Op& op) {
  const Tile& out = op.out();
  if (op.on(Attr::kAtomic) && (out.space != kGm || bits_of(out.type) < 8 || is_complex(out.type)))
    fail("an atomic store goes to GM, in a real type of 8 bits or more");
}

Need transposing_transfer() {
  return {"transfer that transposes (nd loads as nz, and dn as zn)", &CoreSpec::transposing_gm};
}

// The memory system gives a GM transfer the rest of its time.
Cost issue_cost(const Op& /*op*/, const CoreSpec& core) { return {core.costs.transfer_issue, {}}; }

bool writes_can_overtake(const Op& /*op*/, const TileUse& use, const CoreSpec& /*core*/) {
  return use.writes();
}

// A window in fractals starts on a line.
void check_line_start(const Tile& tile, Diagnostics& diagnostics) {
  if (tile.space == kGm || !is_fractal(tile.layout)) return;
  const int64_t origin = by_column(tile.layout) ? tile.row : tile.col;
  const int64_t line = line_elements(tile.space, tile.type);
  if ((origin & (line - 1)) == 0) return;
  diagnostics.reject(FindingKind::kAlignment,
                     "the window of {} starts {} elements into a line; start it on a multiple of {}",
                     diagnostics.describe(tile), origin, line);
}

void check_load_limits(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  check_line_start(op.out(), diagnostics);
  if (!is_fractal(op.out().layout) || is_fractal(op.a().layout)) return;
  const Geometry source(op.a());
  diagnostics.at_most(source.outers(), core.max_load_rows, core, "the number of rows",
                      "load fewer at a time");
  diagnostics.at_most(source.inners(), core.max_load_pitch, core, "the length of a row",
                      "load fewer columns at a time");
  if (source.outers() == 1) return;
  diagnostics.at_most(source.line_stride(), core.max_load_pitch, core, "the GM row stride, in elements,",
                      "load the rows one by one");
}

std::vector<Need> load_needs(const Op& op, const CoreSpec& /*core*/) {
  const Tile& out = op.out();
  if (out.space == kL1 && is_fractal(out.layout) && transposes(op) && out.type != DType::kE8m0)
    return {transposing_transfer()};
  return {};
}

OpDef load() {
  return {
      .name = "load",
      .operands = {{.role = &Role::kOut, .access = Access::kWrite, .spaces = {kL1, kUb}, .complex = true},
                   {.role = &Role::kA, .access = Access::kRead, .spaces = {kGm}, .complex = true},
                   {.role = &Role::kScratch, .access = Access::kScratch, .spaces = {kUb}, .optional = true}},
      .attrs = {{&Attr::kRows}, {&Attr::kCols}, {&vector_attr::kPad}, {&kBypassL2}},
      .flow = Flow::kCopy,
      .routed = true,
      .pipe = always_on<Pipe::kMte2>,
      .check_form =
          [](const Op& op) {
            require_one_type(op);
            if (op.has(vector_attr::kPad) && (op.out().space != kUb || is_complex(op.out().type)))
              fail("only a load of real numbers to UB takes `pad`; remove it");
          },
      .needs = load_needs,
      .shape =
          [](Op& op) {
            size_by(op, op.out());
            touch_whole_lines(op);
          },
      .check_limits = check_load_limits,
      .check_rules = check_load_rules,
      .can_overtake = writes_can_overtake,
      .cost = issue_cost,
      .execute =
          [](const Op& op, const Memories& memories) {
            copy(op, memories);
            fill_line_ends(op, memories);
          },
  };
}

Cost store_cost(const Op& op, const CoreSpec& core) {
  const Space to = op.out().space;
  if (to == kGm) return issue_cost(op, core);
  return {whole_cycles(core.move_cycles(op.a().space, to, op.out().size())),
          core.route(op.a().space, to).latency};
}

OpDef store() {
  return {
      .name = "store",
      .operands = {{.role = &Role::kOut, .access = Access::kWrite, .spaces = {kGm, kL1}, .complex = true},
                   {.role = &Role::kA, .access = Access::kRead, .spaces = {kUb, kL1}, .complex = true}},
      .attrs = {{&Attr::kRows}, {&Attr::kCols}, {&Attr::kAtomic}, {&Attr::kEntry}, {&kBypassL2}},
      .flow = Flow::kCopy,
      .routed = true,
      .pipe = always_on<Pipe::kMte3>,
      .check_form =
          [](const Op& op) {
            require_one_type(op);
            check_atomic(op);
          },
      .shape = [](Op& op) { size_by(op, op.a()); },
      .check_rules = check_store_rules,
      .can_overtake = writes_can_overtake,
      .cost = store_cost,
      .execute =
          [](const Op& op, const Memories& memories) {
            if (op.on(Attr::kAtomic)) return convert_tile(op, memories);
            copy(op, memories);
          },
  };
}

// A move into fractals takes whole ones, as far as its source's box has them.
void shape_move(Op& op) {
  size_by(op, op.out());
  if (!is_fractal(op.out().layout)) return;
  const Tile grown = op.out().whole_fractals();
  const Tile& from = op.a();
  const Tile moved =
      from.with_extents(std::max(from.rows, std::min(grown.rows, from.padded_rows() - from.row)),
                        std::max(from.cols, std::min(grown.cols, from.padded_cols() - from.col)));
  for (auto& [role, use] : op.operands) use.touch_up_to(moved);
}

// A transposing move that starts within a line only breaks a rule.
void check_move_limits(const Op& op, const CoreSpec& /*core*/, Diagnostics& diagnostics) {
  if (transposes(op)) return;
  check_line_start(op.out(), diagnostics);
  check_line_start(op.a(), diagnostics);
}

Cost move_cost(const Op& op, const CoreSpec& core) {
  const Space from = op.a().space;
  const Space to = op.out().space;
  return {whole_cycles(core.move_cycles(from, to, op.touched(Role::kOut).size())),
          core.route(from, to).latency};
}

OpDef move() {
  return {
      .name = "move",
      .operands = {{&Role::kOut, Access::kWrite, {kL0a, kL0b, kBt, kFb, kScaleA, kScaleB, Space::kIndex}},
                   {&Role::kA, Access::kRead, {kL1}}},
      .attrs = {{&Attr::kRows}, {&Attr::kCols}, {&kStrip}},
      .flow = Flow::kCopy,
      .routed = true,
      .pipe = [](const Op& op) { return op.out().space == kFb ? Pipe::kFixpipe : Pipe::kMte1; },
      .check_form =
          [](const Op& op) {
            if (op.out().space != kBt) require_one_type(op);
          },
      .shape = shape_move,
      .check_limits = check_move_limits,
      .check_rules = check_move_rules,
      .cost = move_cost,
      .execute =
          [](const Op& op, const Memories& memories) {
            if (op.out().type != op.a().type) return convert_tile(op, memories);
            copy_tile(memories.of(op.out()), op.touched(Role::kOut), memories.of(op.a()),
                      op.touched(Role::kA));
          },
  };
}

bool fills_l0(const Op& op) { return op.out().space == kL0a || op.out().space == kL0b; }

// A chip that can fill L0 has a route from that buffer to itself.
std::vector<Need> fill_needs(const Op& op, const CoreSpec& /*core*/) {
  if (!fills_l0(op)) return {};
  const Space space = op.out().space;
  return {{"fill of " + title_of(space),
           [=](const CoreSpec& core) { return core.routes[space][space].has_value(); }}};
}

Cost fill_cost(const Op& op, const CoreSpec& core) {
  const Tile& out = op.out();
  if (fills_l0(op)) return {whole_cycles(core.move_cycles(out.space, out.space, out.size()))};
  return {whole_cycles(out.size().real() / core.costs.fill_rate + core.costs.fill_startup.real())};
}

Pipe fill_pipe(const Op& op) {
  if (op.out().space == kUb) return Pipe::kVector;
  if (fills_l0(op)) return Pipe::kMte1;
  return op.word<Pipe>(Attr::kPipe) == Pipe::kMte1 ? Pipe::kMte1 : Pipe::kMte2;
}

OpDef fill() {
  return {
      .name = "fill",
      .operands = {{&Role::kOut, Access::kWrite, {kL1, kUb, kL0a, kL0b}}},
      .attrs = {{&Attr::kRows}, {&Attr::kCols}, {&Attr::kPipe}, {&Attr::kP}, {&Attr::kQ}},
      .pipe = fill_pipe,
      .check_form =
          [](const Op& op) {
            if (op.has(Attr::kPipe) && op.word<Pipe>(Attr::kPipe) != fill_pipe(op))
              fail("a fill runs on mte2 or mte1 in L1, on mte1 in L0, and on vector in UB");
          },
      .needs = fill_needs,
      .shape = [](Op& op) { size_by(op, op.out()); },
      .check_rules = check_fill_rules,
      .can_overtake = [](const Op& /*op*/, const TileUse& use,
                         const CoreSpec& /*core*/) { return use.tile.space == kL1; },
      .cost = fill_cost,
      .execute =
          [](const Op& op, const Memories& memories) {
            fill_tile(memories.of(op.out()), op.out(), encode(op.out().type, op.real(Attr::kP)));
          },
  };
}

// How the same chip could store these sums.
std::string conversion_cure(const CoreSpec& core, DType sum, DType out, bool scaled) {
  if (core.can_write(sum, out, !scaled))
    return scaled ? "remove the quant word" : "give it a quant word with a scale";
  std::vector<std::string> types;
  for (const OutputKind& kind : core.outputs) {
    if (kind.sum != sum) continue;
    for (const DType type : kind.plain) types.emplace_back(name_of(type));
    for (const DType type : kind.scaled) types.push_back(fmt::format("{} with a quant word", name_of(type)));
  }
  return types.empty() ? "" : "store the sums as " + join(types, ", or ");
}

std::vector<Need> fixpipe_needs(const Op& op, const CoreSpec& core) {
  const DType sum = op.a().type;
  const DType out = op.out().type;
  const bool scaled = op.has(Attr::kQuant) || op.tile(Role::kWords);
  std::vector<Need> needs = {{fmt::format("{} fixpipe conversion from {} to {}",
                                          scaled ? "scaled" : "unscaled", name_of(sum), name_of(out)),
                              [=](const CoreSpec& any) { return any.can_write(sum, out, scaled); },
                              conversion_cure(core, sum, out, scaled)}};
  if (transposes(op) && out != DType::kE8m0) needs.push_back(transposing_transfer());
  return needs;
}

Bytes fixpipe_alignment(const Op& /*op*/, const Tile& tile, const CoreSpec& core) {
  const bool fractals_in_gm = tile.space == kGm && is_fractal(tile.layout);
  return core.alignment_of(tile.space, fractals_in_gm ? AlignedUse::kFractalStore : AlignedUse::kPlain);
}

void check_fixpipe_limits(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& out = op.out();
  check_line_start(out, diagnostics);
  check_line_start(op.a(), diagnostics);
  diagnostics.at_most(out.cols, core.max_mmad_extent, core, "n", "store fewer columns at a time");
  diagnostics.at_most(out.rows, is_fractal(out.layout) ? core.max_nz_store_rows : core.max_store_rows, core,
                      "m", "store fewer rows at a time");
}

Cost fixpipe_cost(const Op& op, const CoreSpec& core) {
  const Tile& out = op.out();
  // The halves of a dual store reach the two UBs at the same time.
  const int64_t sharers = op.on(Attr::kDual) && out.space == kUb ? 2 : 1;
  const int64_t elements = op.a().rows * round_up(op.a().cols, kFractalLines) / sharers;
  return {
      std::max(whole_cycles(core.fixpipe_cycles(out.space, elements, out.type)), core.costs.transfer_issue),
      core.route(kL0c, out.space).latency};
}

void execute_fixpipe(const Op& op, const Memories& memories) {
  if (is_integer(op.a().type) && !changes_values(op)) {
    copy(op, memories);
  } else {
    convert_tile(op, memories);
  }
  fill_line_ends(op, memories);
}

OpDef fixpipe() {
  return {
      .name = "fixpipe",
      .operands = {{&Role::kOut, Access::kWrite, {kGm, kL1, kUb}},
                   {&Role::kA, Access::kRead, {kL0c}},
                   {.role = &Role::kWords,
                    .access = Access::kRead,
                    .spaces = {kFb},
                    .types = {DType::kU64, DType::kS64},
                    .optional = true}},
      .attrs = {{&Attr::kRows},
                {&Attr::kCols},
                {&Attr::kUnitFlag},
                {&Attr::kRelu},
                {&Attr::kQuant},
                {&Attr::kAtomic},
                {&Attr::kSaturate},
                {&Attr::kDual},
                {&Attr::kEntry},
                {&kBypassL2}},
      .flow = Flow::kCopy,
      .routed = true,
      .pipe = always_on<Pipe::kFixpipe>,
      .check_form = check_atomic,
      .needs = fixpipe_needs,
      .shape =
          [](Op& op) {
            size_by(op, op.a());
            touch_whole_lines(op);
          },
      .alignment = fixpipe_alignment,
      .check_limits = check_fixpipe_limits,
      .check_rules = check_fixpipe_rules,
      .can_overtake = [](const Op& /*op*/, const TileUse& use,
                         const CoreSpec& /*core*/) { return use.tile.space == kFb; },
      .cost = fixpipe_cost,
      .execute = execute_fixpipe,
  };
}

}  // namespace

std::vector<OpDef> transfer_ops() { return {load(), store(), move(), fill(), fixpipe()}; }

}  // namespace cubesim
