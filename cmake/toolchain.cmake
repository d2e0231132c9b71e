# Language standards, warnings, and the search for the CUDA Toolkit. Sets FP8BENCH_HAS_CUDA.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # static libraries need not wait for each other
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# For code whose bits are checked: no compiler may fuse a multiply and an add.
add_library(fp8bench_unfused INTERFACE)
target_compile_options(fp8bench_unfused INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-Xcompiler=-ffp-contract=off>")

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(FP8BENCH_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>")
endif()

set(FP8BENCH_HAS_CUDA OFF CACHE INTERNAL "")  # the scripts read it too
if(FP8BENCH_CUDA)
  # For a project that requires 3.25, Debian 12's CMake deprecates nvToolsExt, and fails as the toolkit has none.
  set(required_cmake ${CMAKE_MINIMUM_REQUIRED_VERSION})
  set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
  find_package(CUDAToolkit 12.9 QUIET)
  set(CMAKE_MINIMUM_REQUIRED_VERSION ${required_cmake})
endif()
if(NOT FP8BENCH_CUDA OR NOT CUDAToolkit_FOUND)
  if(FP8BENCH_REQUIRE_CUDA)
    message(FATAL_ERROR "FP8BENCH_REQUIRE_CUDA is on, but the GPU parts would be left out. They need "
      "FP8BENCH_CUDA=ON and the CUDA Toolkit 12.9 or later: put nvcc on PATH, or set CUDAToolkit_ROOT.")
  endif()
  message(STATUS "Building without the GPU parts. For them, install the CUDA Toolkit 12.9 or later.")
  return()
endif()

set(FP8BENCH_HAS_CUDA ON CACHE INTERNAL "")
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
set(CMAKE_CUDA_ARCHITECTURES 89-real 90-real 100 120 CACHE STRING "GPUs to compile the portable kernels for")
# The catalog takes every SM from 89 up, so whatever the list, each needs PTX that it can compile. From sm_90 on
# that must not be sm_89's, which lacks the waits of dependent launch.
if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL native)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 89-virtual 90-virtual)
endif()
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-Wall>")
# Uncompressed, the machine code is half of the program.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>")
if(FP8BENCH_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()
