// The files that a run or a sweep writes.
#pragma once

#include "driver/launch/output_paths.h"
#include "driver/launch/profiler.h"

namespace cubesim {

// Writes --json, --html and --msprof.
void write_views(const Finished& finished, const OutputRequest& files);
using PageOfRows = std::string (*)(const pb::Sweep&, const std::string& title);
// Writes --json, --csv, --html and --junit.
void write_views(const pb::Sweep& sweep, const std::string& title, const OutputRequest& files,
                 PageOfRows page = sweep_html);
void emit_program(const Program& program, const OutputRequest& files);
// As it was launched: only the kernel that was chosen, with the block count that it was given.
void emit_program(const Program& program, const RunRequest& request, const OutputRequest& files);

}  // namespace cubesim
