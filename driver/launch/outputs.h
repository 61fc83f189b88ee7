// The files that a run or a sweep writes.
#pragma once

#include "driver/launch/profiler.h"

namespace cubesim {

// Finds an unwritable path before the simulation rather than after.
void check_output_paths(const OutputRequest& files);

// Writes --json, --html and --msprof.
void write_views(const Finished& finished, const OutputRequest& files);
// Writes --json, --csv, --html and --junit.
void write_views(const pb::Sweep& sweep, const std::string& title, const OutputRequest& files);
void emit_program(const Program& program, const OutputRequest& files);

}  // namespace cubesim
