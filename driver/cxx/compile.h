// Builds a C++ file twice with clang: for the cube core and for the vector core. Nothing here runs it.
#pragma once

#include "driver/cxx/build_cache.h"
#include "driver/options/requests.h"
#include "isa/op/core_spec.h"

namespace cubesim {

// By the extension.
bool is_cxx(const std::string& path);
void refuse_cxx_options(const std::string& path, const CxxRequest& request);

// The folder of cubesim's own kernel_operator.h and the rest.
const std::string& own_headers();
// A compile works in a draft of this.
std::string compile_scratch();

Build compile_cxx(const std::string& path, const RunRequest& request, const CoreSpec& core);
// Only its definitions and its files. It may lack macros that it needs in order to compile.
Build outline_cxx(const std::string& path, const RunRequest& request, const CoreSpec& core);

}  // namespace cubesim
