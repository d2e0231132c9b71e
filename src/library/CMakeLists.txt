fp8bench_library(planned DEPENDS fp8bench_config SOURCES kernel_plan.cpp request.cpp slots.cpp)

# The functions of fp8bench.h. The Python package's library has them too.
add_library(fp8bench_entries OBJECT entries.cpp)
target_link_libraries(fp8bench_entries PUBLIC fp8bench_planned)
target_include_directories(fp8bench_planned PUBLIC ${PROJECT_SOURCE_DIR}/include)

add_library(fp8bench_library SHARED)
add_library(fp8bench::fp8bench ALIAS fp8bench_library)
target_link_libraries(fp8bench_library PRIVATE fp8bench_entries)
target_include_directories(fp8bench_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
# The caller's CUDA runtime and ours must not mix.
target_link_options(fp8bench_library PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(fp8bench_library PROPERTIES OUTPUT_NAME fp8bench EXPORT_NAME fp8bench SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
