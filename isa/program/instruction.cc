#include "isa/program/instruction.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "isa/numbers/activation.h"

namespace cubesim {
namespace {

using enum Attr;
using enum Space;

// In the order of Opcode.
const std::vector<OpcodeInfo>& opcode_table() {
  static const std::vector<OpcodeInfo> kTable = {
      {"load", 1, 1, {}, {kRows, kCols}, false, {{kGm, kL1}, {kGm, kUb}}},
      {"store", 1, 1, {}, {kRows, kCols, kAtomic}, false, {{kUb, kGm}}},
      {"move",
       1,
       1,
       {},
       {kRows, kCols},
       false,
       {{kL1, kL0a},
        {kL1, kL0b},
        {kL1, kBt},
        {kL1, kFb},
        {kL1, kScaleA},
        {kL1, kScaleB},
        {kL1, Space::kIndex}}},
      {"fill", 0, 0, {}, {kRows, kCols, kPipe}, true, {{kL1, kL1}, {kUb, kUb}}},
      {"mmad",
       2,
       2,
       {Role::kBias, Role::kSideA, Role::kSideB},
       {kInit, kUnitFlag, kHf32, kExponent},
       false,
       {{kL0a, kL0c}}},
      {"fixpipe",
       1,
       1,
       {Role::kWords},
       {kRows, kCols, kRelu, kQuant, kAtomic, kSaturate, kUnitFlag},
       false,
       {{kL0c, kGm}, {kL0c, kL1}}},
      {"read", 1, 1, {}, {}, false, {}},
      {"vcast",
       1,
       1,
       {Role::kWords},
       {kRelu, kQuant, kSaturate, kSeed, kPosition, kPositionPitch},
       false,
       {{kUb, kUb}}},
      {"vadd", 1, 2, {}, {}, true, {{kUb, kUb}}},
      {"vmul", 1, 2, {}, {}, true, {{kUb, kUb}}},
      {"vactivate", 1, 1, {}, {kFunction}, true, {{kUb, kUb}}},
      {"vcmul", 1, 1, {}, {kConjugate}, true, {{kUb, kUb}}},
      {"vsum", 1, 1, {}, {kInit}, false, {{kUb, kUb}}},
      {"vamax", 1, 1, {}, {}, false, {{kUb, kUb}}},
      {"set_flag", 0, 0, {}, {kPipe, kTo, kId}, false, {}},
      {"wait_flag", 0, 0, {}, {kPipe, kTo, kId}, false, {}},
      {"barrier", 0, 0, {}, {kPipe}, false, {}},
      {"cross_set", 0, 0, {}, {kPipe, kId, kScope}, false, {}},
      {"cross_wait", 0, 0, {}, {kId}, false, {}},
  };
  return kTable;
}

void check_attrs(const Instruction& instruction, const OpcodeInfo& form) {
  for (const auto& [attr, value] : instruction.attrs) {
    const AttrInfo& about = info(attr);
    if (std::ranges::count(form.attrs, attr) == 0) fail("{} takes no '{}'; remove it", form.name, about.name);
    const int64_t word = value.constant().value_or(-1);
    if (!about.words.empty() && (word < 0 || word >= std::ssize(about.words))) {
      fail("'{}' must be one of {}", about.name, join(about.words));
    }
    if ((attr == kPipe || attr == kTo) && Pipe(word) == Pipe::kAll &&
        instruction.opcode != Opcode::kBarrier) {
      fail("only a barrier takes the pipe 'all'; name one pipe");
    }
  }
  if (!is_sync(instruction.opcode) && instruction.opcode != Opcode::kVactivate) return;
  for (const Attr attr : form.attrs) {
    if (!instruction.attrs.contains(attr)) fail("{} needs '{}'", form.name, info(attr).name);
  }
}

void check_roles(const Instruction& instruction, const OpcodeInfo& form) {
  const auto& tiles = instruction.tiles;
  const auto sources = static_cast<int>(tiles.count(Role::kA) + tiles.count(Role::kB));
  const bool needs_out = !form.routes.empty();
  if (sources < form.least_sources || sources > form.most_sources ||
      tiles.contains(Role::kOut) != needs_out || (sources > 0 && !tiles.contains(Role::kA))) {
    fail("{} takes {} destination and {} source(s)", form.name, needs_out ? "a" : "no", form.most_sources);
  }
  for (const auto& [role, tile] : tiles) {
    if (role > Role::kB && std::ranges::count(form.named_tiles, role) == 0) {
      fail("{} takes no '{}'; remove it", form.name, kRoleNames[static_cast<size_t>(role)]);
    }
    const bool copies = instruction.opcode == Opcode::kLoad || instruction.opcode == Opcode::kStore;
    if (is_complex(tile.type) && !copies)
      fail("{} takes real types; name the parts as f32 or f64", form.name);
    const bool gathers =
        instruction.opcode == Opcode::kLoad && role == Role::kA && tiles.at(Role::kOut).space == kUb;
    if (!tile.step.is(1) && (!gathers || (tile.layout != Layout::kNative && is_fractal(tile.layout)))) {
      fail("only the nd or dn source of a load to UB may have a step");
    }
    if ((tile.space == kUb || tile.space == kBt || tile.space == kFb) && tile.layout != Layout::kNative &&
        tile.layout != Layout::kNd) {
      fail("tiles in {} are nd; remove the layout", title_of(tile.space));
    }
    if (tile.space == kL0c && tile.layout != Layout::kNative && tile.layout != Layout::kNz)
      fail("tiles in L0C are nz; remove the layout");
  }
}

void check_route(const Instruction& instruction, const OpcodeInfo& form) {
  const Operand& out = instruction.tiles.at(Role::kOut);
  const Operand& source = instruction.tiles.contains(Role::kA) ? instruction.tiles.at(Role::kA) : out;
  if (std::ranges::count(form.routes, std::pair(source.space, out.space)) == 0) {
    std::vector<std::string> routes;
    for (const auto& [from, to] : form.routes) routes.push_back(name_of(from) + " to " + name_of(to));
    fail("{} does not go from {} to {}; it goes {}", form.name, name_of(source.space), name_of(out.space),
         join(routes));
  }
  if (instruction.opcode <= Opcode::kMove && source.type != out.type && out.space != kBt) {
    fail("{} does not convert {} to {}; give both one type", form.name, name_of(source.type),
         name_of(out.type));
  }
}

void check_extra_tiles(const Instruction& instruction) {
  const auto require = [&](Role role, const std::set<Space>& spaces, const std::set<DType>& types) {
    const auto tile = instruction.tiles.find(role);
    if (tile == instruction.tiles.end()) return;
    if (spaces.contains(tile->second.space) && (types.empty() || types.contains(tile->second.type))) return;
    fail("'{}' cannot be {} in {}; use {} in {}", kRoleNames[static_cast<size_t>(role)],
         name_of(tile->second.type), name_of(tile->second.space),
         types.empty() ? "a tile" : name_of(*types.begin()), name_of(*spaces.begin()));
  };
  const bool vector = is_vector(instruction.opcode);
  require(Role::kB, {vector ? kUb : kL0b}, {});
  require(Role::kWords, {vector ? kUb : kFb}, {DType::kU64, DType::kS64});
  if (instruction.opcode != Opcode::kMmad) return;
  require(Role::kBias, {kBt, kL0c}, {instruction.tiles.at(Role::kOut).type});
  int scales = 0;
  int indices = 0;
  for (const auto& [role, store] : {std::pair(Role::kSideA, kScaleA), std::pair(Role::kSideB, kScaleB)}) {
    if (!instruction.tiles.contains(role)) continue;
    const bool sparse = instruction.tiles.at(role).space == Space::kIndex;
    require(role, {sparse ? Space::kIndex : store}, {sparse ? DType::kU4 : DType::kE8m0});
    ++(sparse ? indices : scales);
  }
  if (scales == 1 || indices == 2) fail("an mmad takes scales for both operands, or indices for one");
}

}  // namespace

const AttrInfo& info(Attr attr) {
  static const std::array<AttrInfo, kAttrs> kTable = {{
      {"rows", {}},
      {"cols", {}},
      {"init", {}},
      {"unit_flag", {}},
      {"hf32", {"off", "rint", "round", "trunc"}},
      {"exponent", {}},
      {"relu", {}},
      {"quant", {}},
      {"atomic", {"none", "add", "max"}},
      {"saturate", {}},
      {"function", kActivationNames},
      {"conjugate", {}},
      {"seed", {}},
      {"position", {}},
      {"position_pitch", {}},
      {"pipe", kPipeNames},
      {"to", kPipeNames},
      {"id", {}},
      {"scope", {"all", "pair", "group", "one"}},
  }};
  return kTable[static_cast<size_t>(attr)];
}

const OpcodeInfo& info(Opcode opcode) { return opcode_table()[static_cast<size_t>(opcode)]; }

const std::vector<std::string>& opcode_names() {
  static const auto kNames = [] {
    std::vector<std::string> names;
    for (const OpcodeInfo& form : opcode_table()) names.push_back(form.name);
    return names;
  }();
  return kNames;
}

Pipe Instruction::pipe() const {
  const auto named = [&](Attr attr) { return Pipe(*attrs.at(attr).constant()); };
  switch (opcode) {
    case Opcode::kLoad: return Pipe::kMte2;
    case Opcode::kStore: return Pipe::kMte3;
    case Opcode::kMove: return tiles.at(Role::kOut).space == kFb ? Pipe::kFixpipe : Pipe::kMte1;
    case Opcode::kFill:
      if (tiles.at(Role::kOut).space == kUb) return Pipe::kVector;
      return attrs.contains(kPipe) && named(kPipe) == Pipe::kMte1 ? Pipe::kMte1 : Pipe::kMte2;
    case Opcode::kMmad: return Pipe::kCube;
    case Opcode::kFixpipe: return Pipe::kFixpipe;
    case Opcode::kRead:
    case Opcode::kCrossWait: return Pipe::kScalar;
    case Opcode::kWaitFlag: return named(kTo);
    case Opcode::kBarrier: return named(kPipe) == Pipe::kAll ? Pipe::kScalar : named(kPipe);
    case Opcode::kSetFlag:
    case Opcode::kCrossSet: return named(kPipe);
    default: return Pipe::kVector;
  }
}

void check_form(const Instruction& instruction) {
  const OpcodeInfo& form = info(instruction.opcode);
  check_roles(instruction, form);
  check_attrs(instruction, form);
  if (!form.routes.empty()) check_route(instruction, form);
  check_extra_tiles(instruction);
  if ((instruction.opcode == Opcode::kRead) == instruction.result.empty())
    fail("only `read` sets a variable, and it must");
  if (instruction.opcode == Opcode::kRead) {
    const Operand& source = instruction.tiles.at(Role::kA);
    if (source.space != kGm || !is_integer(source.type) || bits_of(source.type) < 8)
      fail("read takes an integer of 8 bits or more from GM");
  }
  if (instruction.opcode == Opcode::kFill && instruction.attrs.contains(kPipe) &&
      !instruction.attrs.at(kPipe).is(static_cast<int>(instruction.pipe()))) {
    fail("a fill runs on mte2 or mte1 in L1, and on vector in UB");
  }
}

Instruction flag_instruction(Opcode opcode, Pipe from, Pipe to, const Expr& id) {
  return {.opcode = opcode,
          .attrs = {{kPipe, static_cast<int>(from)}, {kTo, static_cast<int>(to)}, {kId, id}}};
}

Instruction barrier_instruction(Pipe pipe) {
  return {.opcode = Opcode::kBarrier, .attrs = {{kPipe, static_cast<int>(pipe)}}};
}

}  // namespace cubesim
