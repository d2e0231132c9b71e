fp8bench_library(os DEPENDS fp8bench_text
  SOURCES clock.cpp files.cpp messages.cpp parallel.cpp process.cpp status_line.cpp temporary_file.cpp)
