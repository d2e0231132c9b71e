fp8bench_library(core DEPENDS fp8bench_planning fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  SOURCES case.cpp routing.cpp)
target_include_directories(fp8bench_core PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
