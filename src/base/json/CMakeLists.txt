fp8bench_library(json DEPENDS fp8bench_text
  SOURCES fields.cpp text.cpp)
