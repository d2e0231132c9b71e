fp8bench_tests(sweep DEPENDS fp8bench_cli
  SOURCES decisions_test.cpp plugin_test.cpp pins_test.cpp python_test.cpp run_test.cpp sweep_test.cpp)
