#include "sim/compiled/forms.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "isa/op/form.h"
#include "isa/ops/table.h"
#include "sim/interpreter/code.h"
#include "sim/stream/support.h"

namespace cubesim {
namespace {

using cxx::Field;

static_assert(static_cast<Space>(cxx::Space::kUb) == Space::kUb &&
              static_cast<Space>(cxx::Space::kNone) == Space::kNone &&
              static_cast<Layout>(cxx::Layout::kNative) == Layout::kNative &&
              static_cast<DType>(cxx::Type::kE8m0) == DType::kE8m0 &&
              static_cast<DType>(cxx::Type::kU4) == DType::kU4);

// An integer may be a word's position, or a mode that decides what the chip needs. All of those are below
// this.
constexpr int64_t kLargestChoice = 32;

void set_extents(const cxx::Operand& operand, Tile& tile) {
  tile.address = clamped_field(operand.address);
  tile.box_rows = clamped_field(operand.rows);
  tile.box_cols = clamped_field(operand.cols);
  tile.row = clamped_field(operand.row);
  tile.col = clamped_field(operand.col);
  tile.pitch = clamped_field(operand.pitch);
  tile.step = clamped_field(operand.step);
  tile.owner = clamped_field(operand.owner);
}

std::optional<BadPointer> place_in_gm(uintptr_t pointer, const DeviceMemory& memory, TileUse& use) {
  const std::optional<size_t> position = memory.find(pointer);
  if (!position) {
    return BadPointer{FindingKind::kBounds,
                      pointer == 0
                          ? "its pointer to GM is null"
                          : "its pointer is not to device memory: it is the host's, freed, or far outside "
                            "its allocation. Give the kernel memory from aclrtMalloc"};
  }
  if (use.writes() && memory.is_constant(*position))
    return BadPointer{FindingKind::kBounds,
                      "it writes to a constant; give the kernel memory from aclrtMalloc"};
  const int64_t offset = memory.offset_in(*position, pointer);
  const int bits = bits_of(use.tile.type);
  const std::string& name = memory.buffers()[*position].name;
  if (offset < 0) {
    return BadPointer{
        FindingKind::kBounds,
        fmt::format("its pointer is {} bytes before the start of '{}'; fix the offset", -offset, name)};
  }
  if (offset * 8 % bits != 0) {
    return BadPointer{FindingKind::kAlignment,
                      fmt::format("its pointer to {} is at byte {} of '{}'; make that a multiple of {}",
                                  name_of(use.tile.type), offset, name, bits / 8)};
  }
  use.tile.argument = static_cast<int32_t>(*position);
  use.tile.address = offset * 8 / bits;
  return std::nullopt;
}

}  // namespace

Form::Form(const char* instruction, std::span<const Field> fields, const Chip& chip, bool saturate)
    : op_{.def = &choose_op(instruction)} {
  add_operands(fields, chip);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].kind != Field::kAbsent && fields[i].kind != Field::kOperand) add_setting(fields[i], i);
  }
  // It may be for the other kind of core, and then nothing is wrong.
  try {
    check_form(op_);
    op_.pipe = op_.def->pipe_on != nullptr ? op_.def->pipe_on(op_, chip) : op_.def->pipe(op_);
    require_support(chip, op_);
  } catch (const InputError&) {
    refusal_ = std::current_exception();
  }
  if (saturate && op_.def->execute != nullptr && !op_.has(Attr::kSaturate))
    op_.attrs[Attr::kSaturate] = Scalar(1);
  runs_on_ = {belongs_on(CoreKind::kCube), belongs_on(CoreKind::kVector)};
}

void Form::add_operands(std::span<const Field> fields, const Chip& chip) {
  for (const OperandDef& wanted : op_.def->operands) {
    const auto field = std::ranges::find_if(fields, [&](const Field& one) {
      return one.kind == Field::kOperand && one.name == wanted.role->name;
    });
    if (field == fields.end()) continue;
    slots_.push_back({Slot::kOperand, static_cast<size_t>(field - fields.begin()), op_.operands.size()});
    TileUse& use = op_.operands[*wanted.role];
    use = {.tile = {.space = static_cast<Space>(field->operand->space),
                    .type = dtype_of(field->operand->type),
                    .layout = static_cast<Layout>(field->operand->layout)},
           .access = wanted.access};
    if (use.tile.layout == Layout::kNative) use.tile.layout = chip.native_layout(use.tile.space);
    set_extents(*field->operand, use.tile);
    touches_gm_ |= use.tile.space == Space::kGm;
  }
  if (std::ranges::count(fields, Field::kOperand, &Field::kind) != std::ssize(slots_))
    fail("{} was given an operand that it does not take", op_.def->name);
}

void Form::add_setting(const Field& field, size_t index) {
  const auto known = std::ranges::find(op_.def->attrs, std::string_view(field.name),
                                       [](const AttrDef& setting) { return setting.attr->name; });
  if (known == op_.def->attrs.end()) fail("{} takes no '{}'", op_.def->name, field.name);
  const Attr& attr = *known->attr;
  const bool real =
      attr.kind == Attr::kReal || (attr.kind == Attr::kLikeResult && !is_integer(op_.out().type));
  if (field.kind == Field::kWord ? attr.kind != Attr::kWord : field.kind == Field::kReal && !real)
    fail("'{}' of {} was given the wrong kind of value", attr.name, op_.def->name);
  if (op_.has(attr)) fail("'{}' of {} was given twice", attr.name, op_.def->name);
  if (field.kind == Field::kWord) {
    op_.attrs[attr] = Scalar(static_cast<int64_t>(choose(attr.name, field.word, *attr.words)));
    return;
  }
  const bool converted = real && field.kind == Field::kInteger;
  slots_.push_back({converted ? Slot::kReal : Slot::kInteger, index, op_.attrs.size()});
  op_.attrs[attr] = converted ? Scalar::of_real(static_cast<double>(field.integer)) : Scalar(field.integer);
}

bool Form::belongs_on(CoreKind kind) const {
  for (const Attr* named : {&Attr::kPipe, &Attr::kTo}) {
    if (!has_pipe(kind, op_.word<Pipe>(*named))) return false;
  }
  for (const Tile* tile : {&op_.a(), &op_.out()}) {
    if (*tile && tile->space != Space::kGm) return (tile->space == Space::kUb) == (kind == CoreKind::kVector);
  }
  return has_pipe(kind, op_.pipe);
}

void Form::require_runnable() const {
  if (refusal_) std::rethrow_exception(refusal_);
}

std::optional<BadPointer> Form::fill(std::span<const Field> fields, const DeviceMemory& memory,
                                     Op& op) const {
  op = op_;
  std::optional<BadPointer> fault;
  for (const Slot& slot : slots_) {
    const Field& field = fields[slot.field];
    if (slot.kind == Slot::kInteger) {
      op.attrs.nth(slot.position) = Scalar(field.integer);  // or the bits of a real number
    } else if (slot.kind == Slot::kReal) {
      op.attrs.nth(slot.position) = Scalar::of_real(static_cast<double>(field.integer));
    } else {
      TileUse& use = op.operands.nth(slot.position);
      set_extents(*field.operand, use.tile);
      if (use.tile.space != Space::kGm) continue;
      if (auto bad = place_in_gm(field.operand->address, memory, use)) {
        use.tile.address = 0;
        fault = std::move(bad);
      }
    }
  }
  complete(op);
  return fault;
}

void Form::add_inputs(std::span<const Field> fields, std::vector<int64_t>& inputs) const {
  for (const Slot& slot : slots_) {
    const Field& field = fields[slot.field];
    if (slot.kind != Slot::kOperand) {
      inputs.push_back(field.integer);
      continue;
    }
    const cxx::Operand& at = *field.operand;
    inputs.insert(inputs.end(), {at.address, at.rows, at.cols, at.row, at.col, at.pitch, at.step, at.owner});
  }
}

const Form& Forms::of(const char* instruction, std::span<const Field> fields) {
  auto key = reinterpret_cast<uint64_t>(instruction);
  const auto mix = [&](uint64_t bits) { key = mixed_in(key, bits); };
  for (const Field& field : fields) {
    mix(reinterpret_cast<uint64_t>(field.name) << 3 | field.kind);
    if (field.kind == Field::kWord) mix(reinterpret_cast<uint64_t>(field.word));
    if (field.kind == Field::kInteger) mix(std::clamp<int64_t>(field.integer, -1, kLargestChoice));
    if (field.kind != Field::kOperand) continue;
    const cxx::Operand& operand = *field.operand;
    mix(static_cast<uint64_t>(operand.space) | static_cast<uint64_t>(operand.type) << 8 |
        static_cast<uint64_t>(operand.layout) << 16 | static_cast<uint64_t>(operand.step == 1) << 24);
  }
  return known_.try_emplace(key, instruction, fields, chip_, saturate_).first->second;
}

}  // namespace cubesim
