// The operations that the reader knows, by family. Each translates itself, and takes the attributes that it
// understands; the reader warns of the rest.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

using OpTable = std::map<std::string, std::function<void(Reader&, Operation&)>, std::less<>>;

OpTable control_ops();
OpTable scalar_ops();
OpTable sync_ops();
OpTable view_ops();
OpTable tile_ops();
OpTable load_ops();
OpTable move_ops();
OpTable store_ops();
OpTable product_ops();
OpTable real_ops();
OpTable element_ops();
OpTable subview_ops();
OpTable vector_math_ops();
OpTable vector_move_ops();
OpTable vector_index_ops();
OpTable signal_ops();
OpTable fifo_ops();
OpTable comm_ops();

}  // namespace cubesim::pto
