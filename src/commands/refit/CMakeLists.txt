fp8bench_library(refit DEPENDS fp8bench_render fp8bench_planning Threads::Threads
  SOURCES constants.cpp fit.cpp races.cpp refit.cpp)

# For those who change the kernels, so it is not installed.
add_executable(refit_planner main.cpp)
target_link_libraries(refit_planner PRIVATE fp8bench_refit)
set_target_properties(refit_planner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
