# cmake -B build -DCMAKE_PREFIX_PATH=/where/fp8bench/is/installed && cmake --build build
cmake_minimum_required(VERSION 3.25)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 89 90)
endif()
project(fp8bench_example_plugin LANGUAGES CXX CUDA)

# The hints find the header from this folder's place in a checkout or in an installation.
find_path(FP8BENCH_INCLUDE_DIR fp8bench/plugin.h REQUIRED
  HINTS ${CMAKE_CURRENT_SOURCE_DIR}/../../include ${CMAKE_CURRENT_SOURCE_DIR}/../../../../include)

add_library(example MODULE example.cu)
target_include_directories(example PRIVATE ${FP8BENCH_INCLUDE_DIR})
