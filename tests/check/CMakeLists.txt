fp8bench_tests(check DEPENDS fp8bench_check
  SOURCES check_test.cpp in_memory_test.cpp layouts_test.cpp mx_test.cpp training_test.cpp unclaimed_test.cpp)
