fp8bench_library(dump DEPENDS fp8bench_weights
  SOURCES reader.cpp scale_readings.cpp writer.cpp)
