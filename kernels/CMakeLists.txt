# fp8bench_planning is plain C++: problems, the catalog and the planners. fp8bench_kernels holds the CUDA code.
add_library(fp8bench_planning
  STATIC refusals.cpp cast/plan.cpp fused/plan.cpp gemm/cost_model.cpp gemm/offers.cpp gemm/portable/plan.cpp
    gemm/schedule.cpp grouped/offers.cpp moe/plan.cpp quantize/plan.cpp routing/offers.cpp)
target_include_directories(fp8bench_planning PUBLIC ${PROJECT_SOURCE_DIR})

add_library(fp8bench_kernels INTERFACE)
target_link_libraries(fp8bench_kernels INTERFACE fp8bench_planning)
if(NOT FP8BENCH_HAS_CUDA)
  target_sources(fp8bench_planning PRIVATE no_cuda/launch.cpp)
  return()
endif()

# `wgmma` exists on sm_90a alone.
add_library(fp8bench_hopper
  STATIC gemm/hopper/host.cu gemm/hopper/launcher.cu gemm/hopper/low_latency.cu gemm/hopper/persistent.cu
    gemm/hopper/persistent_e5m2.cu gemm/hopper/tensor_core_load.cu grouped/hopper/launcher.cu grouped/hopper/tall.cu grouped/hopper/wide.cu
    moe/kernel.cu)
target_link_libraries(fp8bench_hopper PUBLIC fp8bench_planning fp8bench_unfused)
target_compile_options(fp8bench_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a -Xptxas=-v)
set_target_properties(fp8bench_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
option(FP8BENCH_CHECK_PTXAS "Fail the build if a Hopper kernel spills or has its wgmma serialized" ON)
if(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")  # whose bounded barrier waits cost registers
  target_compile_definitions(fp8bench_hopper PRIVATE NDEBUG)
  if(FP8BENCH_CHECK_PTXAS)
    set_property(TARGET fp8bench_hopper PROPERTY CUDA_COMPILER_LAUNCHER
      ${PROJECT_SOURCE_DIR}/cmake/check-ptxas.sh ${CMAKE_CUDA_COMPILER_LAUNCHER})
  endif()
endif()

add_library(fp8bench_portable
  STATIC copy.cu device.cu memory_read.cu cast/cast.cu fused/fused.cu gemm/launch.cu quantize/dequantize.cu quantize/quantize.cu
    gemm/mx/fold.cu gemm/mx/widen.cu gemm/portable/portable.cu gemm/realign.cu
    routing/combine.cu routing/dispatch.cu)
target_link_libraries(fp8bench_portable PUBLIC fp8bench_hopper)
target_link_libraries(fp8bench_kernels INTERFACE fp8bench_portable)
