fp8bench_tests(kernels DEPENDS fp8bench_ceilings
  SOURCES gemm_plan_test.cpp grouped_plan_test.cpp quantize_plan_test.cpp refusals_test.cpp
  CUDA cuda/chain_test.cu cuda/grouped_test.cu cuda/launch_test.cpp cuda/portable_gemm_test.cpp cuda/quantize_test.cpp)
