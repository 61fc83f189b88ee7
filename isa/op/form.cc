#include "isa/op/form.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/op/op_def.h"

namespace cubesim {
namespace {

bool is_source(const Role& role) { return role == Role::kA || role == Role::kB; }

void check_roles(const Op& op) {
  const OpDef& def = *op.def;
  bool complete = std::ranges::all_of(def.operands, [&](const OperandDef& operand) {
    return operand.optional || op.operands.contains(*operand.role);
  });
  for (const auto& [role, use] : op.operands) {
    if (def.find(*role) != nullptr) continue;
    if (!is_positional(*role)) fail("{} takes no '{}'; remove it", def.name, role->name);
    complete = false;
  }
  if (complete) return;
  fail("{} takes {} destination and {} source(s)", def.name, def.find(Role::kOut) != nullptr ? "a" : "no",
       std::ranges::count_if(def.operands,
                             [](const OperandDef& operand) { return is_source(*operand.role); }));
}

void check_layout(const Op& op, const Role& role, const Tile& tile) {
  const bool stated = tile.layout != Layout::kNative;
  const bool gathers = role == Role::kA && tile.space == Space::kGm && op.out().space == Space::kUb;
  if (tile.step != 1 && (!gathers || (stated && is_fractal(tile.layout))))
    fail("only the nd or dn source of a load to UB may have a step");
  if (stated && tile.space == Space::kUb && is_fractal(tile.layout) && tile.layout != Layout::kNz)
    fail("tiles in UB are nd, dn or nz; give one of those");
  const bool flat = tile.space == Space::kBt || tile.space == Space::kFb;
  if (stated && flat && tile.layout != Layout::kNd)
    fail("tiles in {} are nd; remove the layout", title_of(tile.space));
  if (stated && tile.space == Space::kL0c && tile.layout != Layout::kNz)
    fail("tiles in L0C are nz; remove the layout");
}

// An instruction without a source goes from its destination to itself.
[[noreturn]] void refuse_route(const Op& op) {
  const OperandDef* source = op.def->find(Role::kA);
  std::vector<std::string> routes;
  for (const Space to : op.def->find(Role::kOut)->spaces) {
    for (const Space from : source != nullptr ? source->spaces : std::vector{to})
      routes.push_back(name_of(from) + " to " + name_of(to));
  }
  fail("{} does not go from {} to {}; it goes {}", op.def->name, name_of((op.a() ? op.a() : op.out()).space),
       name_of(op.out().space), join(routes));
}

void check_operand(const Op& op, const OperandDef& operand, const Tile& tile) {
  if (is_complex(tile.type) && !operand.complex)
    fail("{} takes real types; name the parts as f32 or f64", op.def->name);
  check_layout(op, *operand.role, tile);
  const bool space_fits = std::ranges::count(operand.spaces, tile.space) > 0;
  if (space_fits && (operand.types.empty() || std::ranges::count(operand.types, tile.type) > 0)) return;
  if (!space_fits && op.out() && (*operand.role == Role::kOut || *operand.role == Role::kA)) refuse_route(op);
  fail("'{}' cannot be {} in {}; use {} in {}", operand.role->name, name_of(tile.type), name_of(tile.space),
       operand.types.empty() ? "a tile" : name_of(operand.types[0]), name_of(operand.spaces[0]));
}

void check_attrs(const Op& op) {
  for (const auto& [attr, value] : op.attrs) {
    if (!op.def->takes(*attr)) fail("{} takes no '{}'; remove it", op.def->name, attr->name);
    if (attr->kind == Attr::kWord && (value.integer() < 0 || value.integer() >= std::ssize(*attr->words)))
      fail("'{}' must be one of {}", attr->name, join(*attr->words));
    if (attr->words == &kPipeNames && op.word<Pipe>(*attr) == Pipe::kAll && op.def->sync != Sync::kBarrier)
      fail("only a barrier takes the pipe 'all'; name one pipe");
  }
  for (const AttrDef& setting : op.def->attrs) {
    if (setting.required && !op.has(*setting.attr)) fail("{} needs '{}'", op.def->name, setting.attr->name);
  }
}

}  // namespace

void check_form(const Op& op) {
  check_roles(op);
  for (const auto& [role, use] : op.operands) check_operand(op, *op.def->find(*role), use.tile);
  check_attrs(op);
  if (op.def->check_form != nullptr) op.def->check_form(op);
}

}  // namespace cubesim
