# fp8bench_unity(TARGET) compiles the target's C++ as one unit, so that headers are parsed and templates
# instantiated once. File-local names must therefore differ within a target. CMake leaves out the sources that
# have compile options or definitions of their own.
function(fp8bench_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FP8BENCH_UNITY} UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(device_sources ${target} SOURCES)
  list(FILTER device_sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${device_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# fp8bench_library(NAME [DEPENDS ...]) makes the library fp8bench_NAME from the sources in the folder NAME.
# Sources in NAME/cuda/ are built only with the CUDA Toolkit, and only they may include its headers;
# those in NAME/no_cuda/ take their place without it.
function(fp8bench_library name)
  cmake_parse_arguments(ARG "" "" "DEPENDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.cu)
  set(extra ${sources})
  list(FILTER sources EXCLUDE REGEX "cuda/[^/]*$")
  if(FP8BENCH_HAS_CUDA)
    list(FILTER extra INCLUDE REGEX "/cuda/[^/]*$")
  else()
    list(FILTER extra INCLUDE REGEX "/no_cuda/[^/]*$")
  endif()
  add_library(fp8bench_${name} STATIC ${sources} ${extra} ${PROJECT_SOURCE_DIR}/kernels/formats.hpp)
  set_target_properties(fp8bench_${name} PROPERTIES LINKER_LANGUAGE CXX)
  fp8bench_unity(fp8bench_${name})
  target_link_libraries(fp8bench_${name} PUBLIC ${ARG_DEPENDS})
  if(FP8BENCH_HAS_CUDA AND extra)
    target_link_libraries(fp8bench_${name} PRIVATE CUDA::cudart_static)
  endif()
endfunction()

# fp8bench_tests(NAME [DEPENDS ...]) makes the program NAME_tests from the folder NAME, and from NAME/cuda/
# where there is a CUDA Toolkit.
function(fp8bench_tests name)
  cmake_parse_arguments(ARG "" "" "DEPENDS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(FP8BENCH_HAS_CUDA)
    file(GLOB cuda_sources CONFIGURE_DEPENDS ${name}/cuda/*.cpp ${name}/cuda/*.cu)
  endif()
  if(NOT sources AND NOT cuda_sources)
    return()
  endif()
  add_executable(${name}_tests ${sources} ${cuda_sources})
  fp8bench_unity(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE fp8bench_support ${ARG_DEPENDS})
  if(cuda_sources)
    target_link_libraries(${name}_tests PRIVATE CUDA::cudart_static)
  endif()
  set(options DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${name} TIMEOUT 300)
  gtest_discover_tests(${name}_tests TEST_FILTER "-Gpu*" ${options})
  # Tests that time kernels or fill the GPU's memory must not overlap under `ctest --parallel`.
  gtest_discover_tests(${name}_tests TEST_FILTER "Gpu*" ${options} RESOURCE_LOCK gpu)
endfunction()
