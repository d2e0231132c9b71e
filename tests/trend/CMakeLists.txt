fp8bench_tests(trend DEPENDS fp8bench_render
  SOURCES trend_test.cpp)
