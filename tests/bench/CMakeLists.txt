fp8bench_tests(bench DEPENDS fp8bench_ceilings fp8bench_probe
  SOURCES decisions_test.cpp doubts_test.cpp edge_cases.cpp planning_test.cpp probe_test.cpp
  CUDA cuda/catalog_test.cpp cuda/experts_test.cpp cuda/layers_test.cpp cuda/runner_test.cpp cuda/timing_test.cpp)
