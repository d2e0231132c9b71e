fp8bench_library(worker DEPENDS fp8bench_os
  SOURCES channel.cpp signals.cpp worker.cpp)
