fp8bench_tests(bringup DEPENDS fp8bench_bringup
  SOURCES attribution_test.cpp fleet_test.cpp rules_test.cpp supervisor_test.cpp
  CUDA cuda/burn_test.cpp)
