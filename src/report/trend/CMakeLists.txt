fp8bench_library(trend DEPENDS fp8bench_gate
  SOURCES course.cpp json.cpp pieces.cpp trend.cpp)
