// Reserving a FIFO's slots, and opening it.
#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

void read_reservation(Reader& reader, Operation& op);
void read_import(Reader& reader, Operation& op);
void read_opening(Reader& reader, Operation& op);
void read_quantiser(Reader& reader, Operation& op);

// The one that the operation's `id` names.
Fifo& fifo_of(Reader& reader, Operation& op);

}  // namespace cubesim::pto
