fp8bench_library(numerics PRECOMPILE DEPENDS fp8bench_os fp8bench_unfused
  SOURCES
    backend/host_backend.cpp backend/operands.cpp backend/weighted_backend.cpp
    judge/claim.cpp judge/diagnosis.cpp judge/equal_scales.cpp judge/expectations.cpp judge/fused_judge.cpp judge/fused_ways.cpp judge/scale_floor.cpp
    judge/gemm_errors.cpp judge/gemm_judge.cpp judge/gemm_matcher.cpp judge/gemm_search.cpp judge/grouped_judge.cpp
    judge/mx_scales.cpp judge/quantize_judge.cpp judge/round_trip.cpp judge/rules.cpp judge/training.cpp
    causes/block_faults.cpp causes/block_gains.cpp causes/excerpt.cpp causes/gemm_causes.cpp
    causes/quantize_causes.cpp causes/replay.cpp causes/scale_faults.cpp causes/sum_faults.cpp
    causes/term_faults.cpp
    layer/bound.cpp layer/faults.cpp layer/replay.cpp layer/forward.cpp layer/judge.cpp layer/routes.cpp
    model/core_table.cpp probe/identify.cpp
    sample/host_operand.cpp sample/lines.cpp sample/row_sample.cpp sample/sample.cpp
  CUDA backend/cuda/cuda_backend.cu backend/cuda/lanes.cpp
  NO_CUDA backend/no_cuda/cuda_backend.cpp)
# Unoptimized, the reference's loops would make even small tests take minutes.
target_compile_options(fp8bench_numerics PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O2>")
# The reference uses nothing newer than sm_89, so one PTX serves every listed GPU and is compiled only once.
if(FP8BENCH_HAS_CUDA AND CMAKE_CUDA_ARCHITECTURES MATCHES "^((89|9[0-9]|1[0-9][0-9])(-real|-virtual)?(;|$))+$")
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "([0-9]+).*" "sm_\\1" OUTPUT_VARIABLE reference_gpus)
  list(REMOVE_DUPLICATES reference_gpus)
  list(JOIN reference_gpus "," reference_gpus)
  set_target_properties(fp8bench_numerics PROPERTIES CUDA_ARCHITECTURES OFF)
  set_source_files_properties(backend/cuda/cuda_backend.cu PROPERTIES
    COMPILE_OPTIONS "-arch=compute_89;-code=compute_89,${reference_gpus}")
endif()
