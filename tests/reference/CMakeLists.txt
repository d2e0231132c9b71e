fp8bench_tests(reference DEPENDS fp8bench_reference fp8bench_tensors
  SOURCES gemm_test.cpp quantize_test.cpp recordings_test.cpp workload.cpp
  CUDA cuda/conversions_test.cpp cuda/device_test.cpp)
