fp8bench_library(ops DEPENDS fp8bench_dump fp8bench_kernels
  SOURCES described.cpp draft.cpp operand.cpp reading.cpp registry.cpp step.cpp tensors.cpp)
file(GLOB operations CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(operation IN LISTS operations)
  cmake_path(GET operation PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
