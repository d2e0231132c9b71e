fp8bench_tests(record DEPENDS fp8bench_render
  SOURCES record_test.cpp)
