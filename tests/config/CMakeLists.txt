fp8bench_tests(config DEPENDS fp8bench_config
  SOURCES language_test.cpp shipped_test.cpp workloads_test.cpp)
