cmake_minimum_required(VERSION 3.25)
project(fp8bench VERSION 0.1.0 LANGUAGES CXX)

option(FP8BENCH_CUDA "Build the GPU parts where the CUDA Toolkit is found" ON)
option(FP8BENCH_TESTS "Build the tests" ON)
option(FP8BENCH_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(kernels)
add_subdirectory(src)
include(cmake/install.cmake)

if(FP8BENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
