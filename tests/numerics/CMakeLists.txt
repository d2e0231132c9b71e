fp8bench_tests(numerics DEPENDS fp8bench_numerics fp8bench_tensors
  SOURCES causes_test.cpp gemm_test.cpp planted_faults.cpp planted_test.cpp quantize_test.cpp
    recordings_test.cpp specification_test.cpp workload.cpp
  CUDA cuda/conversions_test.cpp cuda/device_test.cpp)
