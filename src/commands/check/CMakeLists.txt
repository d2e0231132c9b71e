fp8bench_library(check DEPENDS fp8bench_config
  SOURCES check.cpp files.cpp in_memory.cpp near_misses.cpp staging.cpp)
