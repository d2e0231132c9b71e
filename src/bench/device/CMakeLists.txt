fp8bench_library(device DEPENDS fp8bench_record fp8bench_kernels ${CMAKE_DL_LIBS}
  SOURCES device.cpp nvml.cpp nvml_functions.cpp power_meter.cpp version.cpp
  CUDA cuda/device_query.cpp cuda/probes.cu cuda/resources.cpp cuda/watch.cpp
  NO_CUDA no_cuda/absent.cpp)

# Reports name the commit that was built, so every build looks it up. Linters need it before any build.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(write_commit ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/commit.hpp
                 -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
execute_process(COMMAND ${write_commit})
add_custom_target(fp8bench_commit COMMAND ${write_commit} BYPRODUCTS ${generated}/commit.hpp VERBATIM)
add_dependencies(fp8bench_device fp8bench_commit)
set_source_files_properties(version.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${generated} COMPILE_DEFINITIONS "FP8BENCH_VERSION=\"${PROJECT_VERSION}\"")
