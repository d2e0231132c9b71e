fp8bench_tests(worker DEPENDS fp8bench_worker
  SOURCES worker_test.cpp)
