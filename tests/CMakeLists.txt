find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cc isa/*.cc models/*.cc sim/*.cc runtime/*.cc traces/*.cc driver/*.cc)
add_executable(unit_tests ${sources})
cubesim_compile_by_folder(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE cubesim_cli GTest::gmock_main)
target_compile_definitions(unit_tests PRIVATE CUBESIM_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(unit_tests PRIVATE -O0)  # the time goes into compiling them, not running them
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_executable(benchmark benchmarks/against_sgemm.cc)
target_link_libraries(benchmark PRIVATE cubesim_base benchmark::benchmark PkgConfig::HIGHWAY ${OPENBLAS_LIBRARY})
target_compile_definitions(benchmark PRIVATE CUBESIM_ROOT="${PROJECT_SOURCE_DIR}")

# Without libFuzzer it is still compiled, so that it cannot rot.
if(CUBESIM_FUZZ)
  add_executable(fuzz fuzz/readers.cc)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz OBJECT fuzz/readers.cc)
endif()
target_link_libraries(fuzz PRIVATE cubesim_driver)
target_compile_definitions(fuzz PRIVATE CUBESIM_ROOT="${PROJECT_SOURCE_DIR}")

add_executable(example_matmul ../examples/cpp/matmul.cc)
add_executable(example_platform ../examples/cpp/platform.cc)
target_link_libraries(example_matmul PRIVATE cubesim_api cubesim_options)
target_link_libraries(example_platform PRIVATE cubesim_api cubesim_options ${SYSTEMC_LIBRARY})
# The SystemC library has to see the example's `sc_main`.
set_target_properties(example_platform PROPERTIES CXX_VISIBILITY_PRESET default)
add_test(NAME Api.Matmul COMMAND example_matmul)
add_test(NAME Api.InAPlatform COMMAND example_platform "${PROJECT_SOURCE_DIR}/examples/tiny.tile")

add_executable(platform_tests platform/npu_test.cc)
target_link_libraries(platform_tests PRIVATE cubesim_api cubesim_options ${SYSTEMC_LIBRARY} GTest::gmock)
target_compile_definitions(platform_tests PRIVATE CUBESIM_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(platform_tests PRIVATE -O0)
set_target_properties(platform_tests PROPERTIES CXX_VISIBILITY_PRESET default)
add_test(NAME Api.Npu COMMAND platform_tests)
