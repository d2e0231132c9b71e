fp8bench_library(dump DEPENDS fp8bench_weights
  SOURCES reader.cpp writer.cpp)
