# cubesim::cubesim is <cubesim/cubesim.h>. cubesim::systemc adds what <cubesim/npu.h> needs, if SystemC is here.
include("${CMAKE_CURRENT_LIST_DIR}/cubesimTargets.cmake")

find_library(CUBESIM_SYSTEMC_LIBRARY systemc)
if(CUBESIM_SYSTEMC_LIBRARY AND NOT TARGET cubesim::systemc)
  add_library(cubesim::systemc INTERFACE IMPORTED)
  target_link_libraries(cubesim::systemc INTERFACE cubesim::cubesim "${CUBESIM_SYSTEMC_LIBRARY}")
  # Debian builds SystemC as C++17, and its headers check that.
  target_compile_definitions(cubesim::systemc INTERFACE SC_CPLUSPLUS=201703L)
endif()
