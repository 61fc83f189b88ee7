// Between GM and vec tiles. A transfer moves the window's number of lines, each of the tile's valid length.
#pragma once

#include "isa/pto/views.h"

namespace cubesim::pto {

void read_vector_load(Reader& reader, Operation& op, const GmView& window, const TileHandle& to);
void read_vector_store(Reader& reader, Operation& op);

// A row-major window of any rank, as matrices. Calls visit(matrix, its first row among all the window's
// rows).
void for_each_matrix(Reader& reader, const GmView& window,
                     const std::function<void(const GmView&, const Expr&)>& visit);
Atomic take_atomic(Operation& op);

}  // namespace cubesim::pto
