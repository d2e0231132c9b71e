fp8bench_tests(gate DEPENDS fp8bench_render
  SOURCES doubt_test.cpp gate_test.cpp race_test.cpp recorded_test.cpp)
