fp8bench_tests(config DEPENDS fp8bench_config
  SOURCES experts_test.cpp language_test.cpp models_test.cpp shipped_test.cpp workloads_test.cpp)
