fp8bench_tests(library DEPENDS fp8bench_entries fp8bench_device
  SOURCES planning_test.cpp CUDA cuda/late_write.cu cuda/launching_test.cpp)
