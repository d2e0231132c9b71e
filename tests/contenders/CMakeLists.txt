fp8bench_tests(contenders DEPENDS fp8bench_contenders
  SOURCES cublaslt_search_test.cpp plugin_claims_test.cpp)
