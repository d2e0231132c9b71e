fp8bench_tests(os
  SOURCES files_test.cpp parallel_test.cpp text_test.cpp)
