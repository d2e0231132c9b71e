fp8bench_library(text DEPENDS fp8bench_core ${UTF8PROC_LIBRARY}
  SOURCES encoding.cpp escape.cpp python_json.cpp text.cpp)
target_include_directories(fp8bench_text SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
