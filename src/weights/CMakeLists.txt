fp8bench_library(weights DEPENDS fp8bench_reference fp8bench_tensors
  SOURCES case_data.cpp destroyed.cpp token_errors.cpp)
