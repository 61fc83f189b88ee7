// An instruction as a program states it: its fields are expressions.
#pragma once

#include "isa/ops/table.h"
#include "isa/program/expr.h"

namespace cubesim {

struct Operand {
  Space space = Space::kGm;
  std::string argument;  // in GM
  DType type = DType::kF32;
  Layout layout = Layout::kNative;
  Expr address, box_rows, box_cols, row, col, pitch, owner;
  Expr step = 1;

  bool operator==(const Operand&) const = default;
  Operand at(const Expr& new_row, const Expr& new_col) const {
    Operand moved = *this;
    moved.row = new_row;
    moved.col = new_col;
    return moved;
  }
};

// Each field of an operand that is an expression, and the field of a tile that takes its value.
struct OperandField {
  Expr Operand::*expression;
  int64_t Tile::*value;
};
inline constexpr auto kOperandFields = std::to_array<OperandField>({
    {&Operand::address, &Tile::address},
    {&Operand::box_rows, &Tile::box_rows},
    {&Operand::box_cols, &Tile::box_cols},
    {&Operand::row, &Tile::row},
    {&Operand::col, &Tile::col},
    {&Operand::pitch, &Tile::pitch},
    {&Operand::step, &Tile::step},
    {&Operand::owner, &Tile::owner},
});

struct Instruction {
  const OpDef* def = nullptr;
  Keyed<Role, Operand> tiles;
  Keyed<Attr, Expr> attrs;  // an integer will do for a real number
  std::string result;       // the variable that it sets, if it sets one

  // Whether the setting is a real number, and its value as one if so.
  bool takes_real(const Attr& attr) const;
  Expr value_of(const Attr& attr) const {
    return takes_real(attr) ? real_of(attrs.at(attr)) : attrs.at(attr);
  }
  bool gives_real() const { return !is_integer(tiles.at(Role::kA).type); }

  // Zero is left out, being the default.
  void set_real(const Attr& attr, double value);
  template <class Enum>
  void set_word(const Attr& attr, Enum value) {
    attrs[attr] = static_cast<int64_t>(value);
  }
};

// The instruction with only its constant fields filled in. The others are 0, and layouts are as stated.
Op constant_part(const Instruction& instruction);

// Refuses an instruction that no chip could run.
void check_form(const Instruction& instruction);

Instruction set_flag(Pipe from, Pipe to, const Expr& id);
Instruction wait_flag(Pipe from, Pipe to, const Expr& id);
Instruction barrier(Pipe pipe);
Instruction cross_set(Pipe pipe, const Expr& id, Scope scope);
Instruction cross_wait(const Expr& id);
Instruction claim(const Operand& tile, Pipe pipe);

}  // namespace cubesim
