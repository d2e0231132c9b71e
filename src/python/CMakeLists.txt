# The Python package: the program as a library, and the modules around it. Building needs no Python.
add_library(fp8bench_hosted MODULE calls.cpp entry.cpp)
target_link_libraries(fp8bench_hosted PRIVATE fp8bench_cli fp8bench_entries)
target_compile_options(fp8bench_hosted PRIVATE "$<$<CONFIG:Release>:-Og>")
# PyTorch has a CUDA runtime and a JSON library of its own, with which ours must not mix.
target_link_options(fp8bench_hosted PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# With a RUNPATH the loader would pass over the interpreter's own libstdc++, which conda's PyTorch needs.
target_link_options(fp8bench_hosted PRIVATE LINKER:--disable-new-dtags)
set_target_properties(fp8bench_hosted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/fp8bench
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map UNITY_BUILD ${FP8BENCH_UNITY})
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS fp8bench/*.py fp8bench/py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${PROJECT_BINARY_DIR}/python/${module} COPYONLY)
endforeach()
