// A !pto.tile_buf type, in either spelling, and the assembler's rules for its box.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

struct TileType {
  TileHandle tile;  // its valid shape is the whole box where the type says '?'
  bool dynamic_rows = false, dynamic_cols = false;
};

// The box of a view lies in another's, and need not obey the rules for one.
TileType read_tile_type(Reader& reader, std::span<const Token> type, const std::string& name,
                        bool is_view = false);

}  // namespace cubesim::pto
