fp8bench_library(reference PRECOMPILE DEPENDS fp8bench_os fp8bench_unfused
  SOURCES claim.cpp diagnosis.cpp equal_scales.cpp expectations.cpp fused_judge.cpp gemm_errors.cpp gemm_judge.cpp
    gemm_matcher.cpp gemm_search.cpp grouped_judge.cpp host_backend.cpp host_operand.cpp lines.cpp operands.cpp
    quantize_judge.cpp round_trip.cpp row_sample.cpp rules.cpp sample.cpp weighted_backend.cpp
    causes/block_faults.cpp causes/block_gains.cpp causes/excerpt.cpp causes/gemm_causes.cpp
    causes/quantize_causes.cpp causes/replay.cpp causes/scale_faults.cpp causes/sum_faults.cpp
    causes/term_faults.cpp
    layer/bound.cpp layer/forward.cpp layer/judge.cpp layer/routes.cpp
  CUDA cuda/cuda_backend.cu
  NO_CUDA no_cuda/cuda_backend.cpp)
# Unoptimized, the reference's loops would make even small tests take minutes.
target_compile_options(fp8bench_reference PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O2>")
# The reference uses nothing newer than sm_89, so one PTX serves every listed GPU and is compiled only once.
if(FP8BENCH_HAS_CUDA AND CMAKE_CUDA_ARCHITECTURES MATCHES "^((89|9[0-9]|1[0-9][0-9])(-real|-virtual)?(;|$))+$")
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "([0-9]+).*" "sm_\\1" OUTPUT_VARIABLE reference_gpus)
  list(REMOVE_DUPLICATES reference_gpus)
  list(JOIN reference_gpus "," reference_gpus)
  set_target_properties(fp8bench_reference PROPERTIES CUDA_ARCHITECTURES OFF)
  set_source_files_properties(cuda/cuda_backend.cu PROPERTIES
    COMPILE_OPTIONS "-arch=compute_89;-code=compute_89,${reference_gpus}")
endif()
