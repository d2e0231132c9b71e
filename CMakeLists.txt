cmake_minimum_required(VERSION 3.25)
project(fp8bench VERSION 0.2.0 LANGUAGES CXX)

option(FP8BENCH_CUDA "Build the GPU parts where the CUDA Toolkit is found" ON)
option(FP8BENCH_REQUIRE_CUDA "Fail where the GPU parts would be left out" OFF)
option(FP8BENCH_TESTS "Build the tests" ON)
option(FP8BENCH_UNITY "Compile each library as one unit; without it, a rebuild after a small edit is quicker" ON)
option(FP8BENCH_WERROR "Treat warnings as errors" OFF)
option(FP8BENCH_SANITIZE "Check the host code for bad memory accesses and undefined behaviour as it runs" OFF)
option(FP8BENCH_FUZZ "Instrument the build for the fuzz targets; needs Clang (see scripts/fuzz.sh)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(CLI11 QUIET)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
# Debian ships no CMake package for it. The static library spares an installed program the dependency.
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
foreach(found CLI11_DIR fmt_DIR nlohmann_json_DIR UTF8PROC_INCLUDE_DIR UTF8PROC_LIBRARY XXHASH_INCLUDE_DIR)
  if(NOT ${found})
    message(FATAL_ERROR "A library is missing (${found}). On Debian and Ubuntu, these are all that the build needs:\n"
      "  apt-get install g++ libcli11-dev libfmt-dev nlohmann-json3-dev libutf8proc-dev libxxhash-dev")
  endif()
endforeach()

if(FP8BENCH_FUZZ)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link)
endif()
if(FP8BENCH_SANITIZE OR FP8BENCH_FUZZ)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
endif()

block()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the program is also a library, which Python loads
  add_subdirectory(kernels)
  add_subdirectory(src)
endblock()
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
include(cmake/install.cmake)

if(FP8BENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
