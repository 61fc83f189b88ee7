// Copies from vec tiles.
#pragma once

#include "isa/pto/views.h"

namespace cubesim::pto {

// A textract, a tmov and a tfillpad.
void add_vector_extraction(Reader& reader, const TileHandle& from, const TileHandle& to,
                           const Extents& start);
void add_vector_move(Reader& reader, const TileHandle& from, const TileHandle& to);
void add_vector_padding(Reader& reader, const TileHandle& from, const TileHandle& to, bool in_place);

// The .tile word for a tile's pad value. With none stated it is zero.
std::string_view pad_word(const TileHandle& tile);

}  // namespace cubesim::pto
