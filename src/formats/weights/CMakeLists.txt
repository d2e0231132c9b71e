fp8bench_library(weights DEPENDS fp8bench_numerics fp8bench_tensors
  SOURCES case_data.cpp real_verdict.cpp token_errors.cpp)
