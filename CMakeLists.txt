cmake_minimum_required(VERSION 3.22)
project(cubesim VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Simulator of an Ascend-style NPU: values, hazards and timing from one run")

option(CUBESIM_TESTS "Build the tests and the benchmark" OFF)
option(CUBESIM_PYTHON "Build the Python module" OFF)
option(CUBESIM_WERROR "Treat compiler warnings as errors" OFF)
option(CUBESIM_FUZZ "Build the libFuzzer target; needs Clang" OFF)
set(CUBESIM_SANITIZE "" CACHE STRING "What to pass to -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_SANITIZE "-O1 -g1 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

find_package(Boost REQUIRED COMPONENTS program_options)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
find_library(SLEEF_LIBRARY sleef REQUIRED)
find_library(SYSTEMC_LIBRARY systemc REQUIRED)
# The serial build starts no threads of its own, which would spin in every run.
find_library(OPENBLAS_LIBRARY openblas HINTS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial" REQUIRED)

set(CUBESIM_GENERATED "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${CUBESIM_GENERATED}")

add_library(cubesim_options INTERFACE)
target_include_directories(cubesim_options INTERFACE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(cubesim_options SYSTEM INTERFACE "${CUBESIM_GENERATED}")
# Debian builds SystemC as C++17, and its headers check that. Contraction would change the last bits.
target_compile_definitions(cubesim_options INTERFACE SC_CPLUSPLUS=201703L CUBESIM_VERSION="${PROJECT_VERSION}")
target_compile_options(cubesim_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>" $<$<BOOL:${CUBESIM_WERROR}>:-Werror>)
if(CUBESIM_SANITIZE)
  add_compile_options(-fsanitize=${CUBESIM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CUBESIM_SANITIZE})
endif()
if(CUBESIM_SANITIZE MATCHES thread)
  # With this defined, protobuf's headers give its maps a field that the installed library lacks.
  add_compile_options(-U__SANITIZE_THREAD__)
endif()
if(CUBESIM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  # Clang takes many minutes to optimise the unrolled kernels once they are instrumented.
  set_source_files_properties(isa/arithmetic/cube_kernel.cc PROPERTIES COMPILE_OPTIONS "-O0;-DHWY_COMPILE_ONLY_STATIC")
endif()

include(cmake/embed.cmake)
include(cmake/layer.cmake)
cubesim_layer(base USES fmt::fmt Threads::Threads)
cubesim_layer(isa USES cubesim_base protobuf::libprotobuf PkgConfig::HIGHWAY ${SLEEF_LIBRARY})
# The vector unit's integers wrap, and its loops are vectorised only if both sides of a choice may be worked out.
file(GLOB vector_loops CONFIGURE_DEPENDS isa/vector/*.cc isa/ops/elementwise.cc)
set_source_files_properties(${vector_loops} PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-trapping-math")
cubesim_layer(models USES cubesim_isa)
cubesim_layer(sim USES cubesim_models ${SYSTEMC_LIBRARY} ${CMAKE_DL_LIBS})
cubesim_layer(traces USES cubesim_sim nlohmann_json::nlohmann_json)
cubesim_layer(runtime EXCEPT reference/ USES cubesim_models PkgConfig::YAML nlohmann_json::nlohmann_json)
cubesim_layer(runtime/reference USES cubesim_isa ${OPENBLAS_LIBRARY})
cubesim_layer(driver EXCEPT api/ USES cubesim_traces cubesim_runtime cubesim_runtime_reference Eigen3::Eigen)
cubesim_layer(cli EXCEPT main USES cubesim_driver Boost::program_options)

file(GLOB chips CONFIGURE_DEPENDS models/chips/*.textproto)
cubesim_embed(cubesim_models built_in_chip_files models/chip_file.h ${chips})
file(GLOB page CONFIGURE_DEPENDS traces/page/*)
cubesim_embed(cubesim_traces page_files traces/views/views.h ${page})

# C++ kernels are compiled against these, which the command finds beside itself.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/kernel_headers" "${PROJECT_BINARY_DIR}/kernel_headers" SYMBOLIC)

add_executable(cubesim cli/main.cc)
target_link_libraries(cubesim PRIVATE cubesim_cli)

add_library(cubesim_api SHARED driver/api/cubesim.cc driver/api/npu.cc driver/api/result.cc
  driver/api/tlm_memory.cc driver/api/platform_timing.cc)
target_link_libraries(cubesim_api PRIVATE cubesim_driver)
target_include_directories(cubesim_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(cubesim_api INTERFACE cxx_std_17)
set_target_properties(cubesim_api PROPERTIES
  OUTPUT_NAME cubesim EXPORT_NAME cubesim VERSION ${PROJECT_VERSION} SOVERSION 0)
include(cmake/install.cmake)

if(CUBESIM_PYTHON)
  add_subdirectory(python)
endif()
if(CUBESIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
