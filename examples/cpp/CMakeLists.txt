# Builds against an installed cubesim: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(cubesim_examples CXX)
find_package(cubesim REQUIRED)

add_executable(matmul matmul.cc)
target_link_libraries(matmul cubesim::cubesim)

add_executable(platform platform.cc)
target_link_libraries(platform cubesim::systemc)
