// One run from start to end: the data, the simulation, the verification and the files of values and programs.
// The caller writes the report's views.
#pragma once

#include "driver/chains/chain_file.h"
#include "driver/launch/profiler.h"
#include "driver/operations/operation.h"
#include "runtime/reference/reference.h"

namespace cubesim {

Finished run_operation(const Operation& operation, const Setup& setup, const LoweringRequest& lowering,
                       const ViewRequest& views);
Finished run_program(const Program& program, const SimulationRequest& simulation, const RunRequest& request,
                     const ViewRequest& views);

// Where the standard output of users' C++ goes. It is set aside anyway if the report is written there.
enum class CxxOutput : uint8_t { kPassedThrough, kToStandardError };

// Also checks that no output replaces one of `inputs`, or a file that the chain names.
Finished run_chain(const Chain& chain, const SimulationRequest& simulation, const RunRequest& request,
                   const ViewRequest& views, InputFiles inputs, CxxOutput output);

// In a child process. Also checks that no output replaces one of `inputs`, or a file that the C++ includes.
Finished run_cxx(const std::string& path, const SimulationRequest& simulation, const RunRequest& request,
                 const ViewRequest& views, InputFiles inputs, CxxOutput output);

// Whichever of the three the file is. Also checks that no output replaces an input.
Finished run_file(const std::string& path, const SimulationRequest& simulation, const RunRequest& request,
                  const ViewRequest& views, InputFiles inputs, CxxOutput output);

void record(const Verdict& verdict, Report& report);

}  // namespace cubesim
