# fp8bench_planning is plain C++: problems, the catalog and the planners. fp8bench_kernels holds the CUDA code.
file(GLOB planning_sources CONFIGURE_DEPENDS *.cpp gemm/*.cpp quantize/*.cpp)
add_library(fp8bench_planning STATIC ${planning_sources} problems.hpp)
set_target_properties(fp8bench_planning PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(fp8bench_planning PUBLIC ${PROJECT_SOURCE_DIR})

add_library(fp8bench_kernels INTERFACE)
target_link_libraries(fp8bench_kernels INTERFACE fp8bench_planning)
if(NOT FP8BENCH_HAS_CUDA)
  return()
endif()

file(GLOB portable_sources CONFIGURE_DEPENDS *.cu gemm/*.cu gemm/portable/*.cu quantize/*.cu)
if(portable_sources)
  add_library(fp8bench_portable STATIC ${portable_sources})
  target_link_libraries(fp8bench_portable PUBLIC fp8bench_planning)
  target_link_libraries(fp8bench_kernels INTERFACE fp8bench_portable)
endif()
