// A tile handle as an instruction's operand.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

Expr address_of(Reader& reader, const TileHandle& tile);
// At the pitch of the tile's box.
Operand box_of(Reader& reader, const TileHandle& tile);
// At the pitch of these extents.
Operand packed(Reader& reader, const TileHandle& tile, const Expr& rows, const Expr& cols);

// An MX scale tile lies at its operand's address / 16.
void bind_scale(Reader& reader, TileHandle& scale, const TileHandle& operand);

Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols);
// Takes `accPhase` or `stPhase`.
void add_unit_flag(Instruction& instruction, Operation& op, std::string_view key);

}  // namespace cubesim::pto
