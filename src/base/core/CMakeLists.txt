fp8bench_library(core DEPENDS fp8bench_planning fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  SOURCES case.cpp routing.cpp PRECOMPILE)
target_link_libraries(fp8bench_core PRIVATE fp8bench_unfused)  # as do most libraries that reuse its headers
target_include_directories(fp8bench_core PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
