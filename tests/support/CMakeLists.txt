fp8bench_library(support PRECOMPILE DEPENDS fp8bench_os GTest::gtest
  SOURCES cache_folder.cpp main.cpp paths.cpp program.cpp)
target_include_directories(fp8bench_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FP8BENCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
