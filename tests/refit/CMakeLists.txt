fp8bench_tests(refit DEPENDS fp8bench_refit
  SOURCES refit_test.cpp)
