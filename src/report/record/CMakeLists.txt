fp8bench_library(record DEPENDS fp8bench_os fp8bench_json
  SOURCES groups.cpp json.cpp merge.cpp ruling.cpp setup.cpp speedups.cpp standings.cpp statistics.cpp)
