// The synchronisation that the vendor's C++ compiler adds on a vector core.
//
// It puts a barrier between two vector instructions that depend on each other, and a flag between the scalar
// unit and any pipe that does. It adds nothing among MTE2, the vector pipe and MTE3.
#pragma once

#include "sim/stream/source.h"

namespace cubesim {

// Each added instruction has the site of the one that needs it. `core` must outlive the result.
std::unique_ptr<InstructionSource> with_compiler_sync(std::unique_ptr<InstructionSource> source,
                                                      const CoreSpec& core);

}  // namespace cubesim
