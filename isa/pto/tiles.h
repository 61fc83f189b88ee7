// A tile handle as an instruction's operand.
#pragma once

#include "isa/pto/tile_type.h"

namespace cubesim::pto {

Expr address_of(Reader& reader, const TileHandle& tile);
// At the pitch of the tile's box.
Operand box_of(Reader& reader, const TileHandle& tile);
// At the pitch of these extents.
Operand packed(Reader& reader, const TileHandle& tile, const Expr& rows, const Expr& cols);

// A handle with no address yet. `valid` is empty where the type's own valid shape holds.
TileHandle& add_typed_tile(Reader& reader, const TileType& type, const std::vector<Expr>& valid = {});

// An MX scale tile lies at its operand's address / 16.
void bind_scale(Reader& reader, TileHandle& scale, const TileHandle& operand);

Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols);
// Takes `accPhase` or `stPhase`.
void add_unit_flag(Instruction& instruction, Operation& op, std::string_view key);

}  // namespace cubesim::pto
