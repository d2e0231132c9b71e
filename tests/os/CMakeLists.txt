fp8bench_tests(os
  SOURCES files_test.cpp)
