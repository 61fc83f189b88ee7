// Simulates what a C++ file launches. The reports' statuses are still to be settled.
#pragma once

#include "driver/cxx/signature.h"
#include "driver/launch/launch_program.h"

namespace cubesim {

// The kernel or the launcher that the code was loaded for.
Finished launch_function(const CxxProgram& code, const BoundCxx& bound, ArgumentMemory& memory,
                         const Setup& setup, const ViewRequest& views, const LaunchOptions& options);
Finished launch_main(const CxxProgram& code, const Program& signature, const CxxRequest& request,
                     const Setup& setup, const ViewRequest& views, KeptLaunches* kept);

// Why a launch cannot be timed without values, if it cannot.
std::optional<std::string> dependence_on_values(const Survey& survey);

}  // namespace cubesim
