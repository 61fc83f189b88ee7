#include "isa/pto/fifo_setup.h"

#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/fifo_protocol.h"
#include "isa/pto/tiles.h"
#include "isa/pto/views.h"

namespace cubesim::pto {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 30;
constexpr int64_t kMostSlots = 1024;
constexpr int64_t kFlagsOfARing = 2;
constexpr int64_t kSignedQuantBit = int64_t{1} << 46;

int64_t take_count(Operation& op, std::string_view key, std::optional<int64_t> fallback, int64_t most) {
  const std::optional<int64_t> given = op.attributes.take_integer(key);
  if (!given && !fallback) fail("{} needs '{}'; add it", op.name, key);
  if (given && (*given < 1 || *given > most)) fail("'{}' is {}; use 1 to {}", key, *given, most);
  return given ? *given : *fallback;
}

std::string take_name(Reader& reader, Operation& op) {
  const Tokens entry = op.attributes.take_tokens("name");
  if (entry.size() < 3 || op.results.size() != 1)
    fail("write it as %buffer = {} {{name = \"...\", ...}}", op.name);
  return reader.buffer_names[op.results[0]] = entry[2].text;
}

std::optional<std::string> operand_named(const Operation& op, std::string_view key) {
  const Token* value = find_value(op.tokens, key);
  return value == nullptr ? std::nullopt : std::optional(std::string(value->text));
}

// The surveys of this kind of core and of the other.
std::vector<const Survey*> both_surveys(const Reader& reader) {
  if (reader.peer == nullptr) return {&reader.known};
  return {&reader.known, reader.peer};
}

// Both kinds of core hand out flags in the order of the FIFOs' names, and so agree.
int64_t first_flag_of(Reader& reader, const std::string& name, int64_t count) {
  reader.found.fifo_flags[name] = count;
  std::map<std::string, int64_t> counts = {{name, count}};
  std::set<int64_t> taken;
  for (const Survey* survey : both_surveys(reader)) {
    counts.insert(survey->fifo_flags.begin(), survey->fifo_flags.end());
    taken.insert(survey->signal_ids.begin(), survey->signal_ids.end());
  }
  int64_t first = 0;
  for (const auto& [other, flags] : counts) {
    while (taken.lower_bound(first) != taken.lower_bound(first + flags)) ++first;
    if (other == name) break;
    first += flags;
  }
  if (first + count > kCrossFlagIds)
    fail("the FIFOs and signals need more than the {} cross-core flags that there are; use fewer",
         kCrossFlagIds);
  return first;
}

// Where this block's rings start. PyPTO's launcher gives each block its own part of the argument, unless the
// kernel has moved the pointer by a run-time distance itself.
Expr place_rings(Reader& reader, const GmView& gm, int64_t size) {
  const int64_t element = std::max(bits_of(gm.type) / 8, 1);
  Expr start = reader.out.let("ring", gm.offset * element);
  if (!start.constant()) {
    reader.dynamic_arguments.insert(gm.argument);
    return start;
  }
  int64_t& own = reader.found.ring_bytes[gm.argument];
  own = std::max(own, std::clamp<int64_t>(*start.constant(), 0, kMostBytes) + size);
  int64_t share = own;
  for (const Survey* survey : both_surveys(reader)) {
    if (survey->ring_bytes.contains(gm.argument)) share = std::max(share, survey->ring_bytes.at(gm.argument));
  }
  const Expr elements = Expr::variable("blocks") * ceil_div(share, element);
  declare_span(reader, gm.argument, elements);
  reader.program.arguments[gm.argument].shape = {elements};
  return reader.out.let("ring", start + Expr::variable("block") * round_up(share, element));
}

// `own_buffer` is the value that gives this core's slots, if it consumes.
void check_opening(Reader& reader, const Fifo& fifo, int64_t directions,
                   const std::optional<std::string>& own_buffer) {
  const std::string form =
      fmt::format("dir_mask = {}, slot_size = {} and {} slots", directions, fifo.slot_size, fifo.slots);
  reader.found.fifo_forms[fifo.name] = form;
  if (reader.peer != nullptr && reader.peer->fifo_forms.contains(fifo.name) &&
      reader.peer->fifo_forms.at(fifo.name) != form)
    reader.breaks_rule("This opens the FIFO with {}, and the other kind of core with {}. Make them agree.",
                       form, reader.peer->fifo_forms.at(fifo.name));
  const auto name = reader.buffer_names.find(own_buffer.value_or(""));
  if (name == reader.buffer_names.end() || !reader.reserved_sizes.contains(name->second)) return;
  const int64_t needed = (fifo.gm ? fifo.local_slots : fifo.slots) * fifo.slot_size;
  reader.expect(reader.reserved_sizes.at(name->second) >= needed ? 1 : 0, FindingKind::kBounds,
                fmt::format("This core's slots take {} bytes, but {} reserves {}, so entries land on other "
                            "tiles. Reserve more, or use fewer slots.",
                            needed, *own_buffer, reader.reserved_sizes.at(name->second)));
}

PushEpilogue take_epilogue(Operation& op) {
  const Tokens entry = op.attributes.take_tokens("acc_push_epilogue");
  const auto word = [&](std::string_view key, std::string_view otherwise) {
    const Token* value = find_value(entry, key);
    return value == nullptr ? std::string(otherwise) : lower(value->text);
  };
  if (word("layout", "nz2nd") != "nz2nd") refuse(fmt::format("a push in the layout {}", word("layout", "")));
  const std::string quant = word("quant", "no_convert");
  PushEpilogue epilogue{.relu = choose("relu", word("relu", "no_relu"), {"no_relu", "normal_relu"}) == 1,
                        .by_column = quant.ends_with("_vec"),
                        .by_scalar = quant.ends_with("_scalar")};
  if (quant == "no_convert") return epilogue;
  for (const auto& [part, type] :
       {std::pair("bf16", DType::kBf16), {"f16", DType::kF16}, {"req8", DType::kS8}, {"b8", DType::kS8}}) {
    if (!epilogue.type && quant.find(part) != std::string::npos) epilogue.type = type;
  }
  if (!epilogue.type) refuse(fmt::format("a push with the conversion {}", quant));
  return epilogue;
}

}  // namespace

void read_reservation(Reader& reader, Operation& op) {
  const std::string name = take_name(reader, op);
  const int64_t size = take_count(op, "size", std::nullopt, kMostBytes);
  const bool in_ub = choose("location", op.attributes.take("location").value_or(""), {"mat", "vec"}) == 1;
  const std::optional<int64_t> base = op.attributes.take_integer("base");
  if (!op.attributes.take_flag("auto") && !base)
    fail("this buffer has no place; give it a base, or auto = true");
  if (base && (*base < 0 || *base > kMostBytes))
    fail("'base' is {}; give a byte address in the buffer", *base);
  const int64_t address = reader.planner.reserve(in_ub ? Space::kUb : Space::kL1, size, base);
  reader.found.reserved[name] = address;
  reader.reserved_sizes[name] = size;
  reader.define(op, Expr(address));
}

void read_import(Reader& reader, Operation& op) {
  const std::string name = take_name(reader, op);
  op.attributes.take("peer_func");
  const bool is_known = reader.peer != nullptr && reader.peer->reserved.contains(name);
  if (!is_known && reader.known.is_done)
    fail(
        "no function of the other kind of core reserves '{}'; check the name, and that peer_func is in this "
        "file",
        name);
  reader.define(op, Expr(is_known ? reader.peer->reserved.at(name) : 0));
}

void read_opening(Reader& reader, Operation& op) {
  const int64_t id = op.attributes.take_integer("id").value_or(0);
  const int64_t directions = take_count(op, "dir_mask", std::nullopt, 3);
  const int64_t rings = std::popcount(static_cast<uint64_t>(directions));
  Fifo fifo{.slot_size = take_count(op, "slot_size", std::nullopt, kMostBytes),
            .epilogue = take_epilogue(op)};
  fifo.slots = take_count(op, "slot_num", 8 / rings, kMostSlots);
  fifo.local_slots = take_count(op, "local_slot_num", fifo.slots, kMostSlots);
  fifo.forbids_split = op.attributes.take_flag("nosplit");
  for (const char* key : {"gm_slot_buffer", "gm_slot_tensor"}) {
    if (const auto name = operand_named(op, key)) fifo.gm = reader.view(*name);
  }
  if (!fifo.gm && !reader.chip.routes[Space::kL0c][Space::kUb])
    fail(
        "on {} a FIFO goes through GM; give it a gm_slot_buffer, or choose the chip that the file was made "
        "for",
        reader.chip.name);

  const std::array buffers = {operand_named(op, "c2v_consumer_buf"), operand_named(op, "v2c_consumer_buf")};
  const auto name = reader.buffer_names.find(buffers[directions == 2 ? 1 : 0].value_or(""));
  fifo.name = name != reader.buffer_names.end() ? name->second : std::to_string(id);
  check_opening(reader, fifo, directions, buffers[reader.kind == CoreKind::kCube ? 1 : 0]);
  int64_t flag = first_flag_of(reader, fifo.name, rings * kFlagsOfARing);
  Expr gm_start = fifo.gm ? place_rings(reader, *fifo.gm, rings * fifo.slots * fifo.slot_size) : 0;
  for (const size_t direction : {0, 1}) {
    if ((directions >> direction & 1) == 0) continue;
    if (!buffers[direction] && !(fifo.gm && !fifo.gm->shape.empty()))
      fail("this FIFO's consumer has no slots; give its {}_consumer_buf", direction == 0 ? "c2v" : "v2c");
    (direction == 0 ? fifo.to_vector : fifo.to_cube) =
        Ring{.consumer_buffer = buffers[direction] ? reader.scalar(*buffers[direction]) : 0,
             .gm_start = gm_start,
             .ready_flag = flag,
             .passed = reader.out.variable("entry", 0),
             .freed = reader.out.variable("freed", 0)};
    flag += kFlagsOfARing;
    gm_start = gm_start + fifo.slots * fifo.slot_size;
  }
  reader.fifos.insert_or_assign(id, std::move(fifo));
  reader.at_region_end([&reader, id, line = op.line] {
    const Fifo& opened = reader.fifos.at(id);
    const std::optional<Ring>& own = reader.kind == CoreKind::kCube ? opened.to_vector : opened.to_cube;
    reader.set_line(line);
    if (own)
      RingEnd(reader, opened, *own)
          .take_last_credits(reader.kind == CoreKind::kCube ? Pipe::kFixpipe : Pipe::kMte3);
  });
}

void read_quantiser(Reader& reader, Operation& op) {
  PushEpilogue& epilogue = fifo_of(reader, op).epilogue;
  if (op.operands.size() != 1) fail("write it as {}(%value : type) {{id = 0}}", op.name);
  if (reader.is_tile(op.operands[0])) {
    epilogue.words = box_of(reader, reader.tile(op.operands[0]));
    return;
  }
  const Expr value = reader.scalar(op.operands[0]);
  if (value.is_real() && !value.constant()) refuse("a push scaled by a float that is known only at run time");
  if (!value.is_real()) {
    epilogue.word = value;
    return;
  }
  const auto scale = static_cast<float>(std::bit_cast<double>(*value.constant()));
  epilogue.word = std::bit_cast<uint32_t>(scale) | (epilogue.type == DType::kS8 ? kSignedQuantBit : 0);
}

Fifo& fifo_of(Reader& reader, Operation& op) {
  const int64_t id = op.attributes.take_integer("id").value_or(0);
  const auto found = reader.fifos.find(id);
  if (found == reader.fifos.end())
    fail("FIFO {} is not open here; put pto.{}_initialize_pipe before this line", id,
         reader.kind == CoreKind::kCube ? "aic" : "aiv");
  return found->second;
}

}  // namespace cubesim::pto
