fp8bench_tests(tensors DEPENDS fp8bench_tensors
  SOURCES checkpoint_test.cpp safetensors_test.cpp)
