# Libraries for the tests to load. With CUDA, the example is built too.
add_library(host_plugin MODULE host.cpp)
add_library(entryless_plugin MODULE host.cpp)
target_compile_definitions(entryless_plugin PRIVATE fp8bench_get_plugin=another_entry_point)
add_library(describing_plugin MODULE describing.cpp)
set(plugins describing_plugin host_plugin entryless_plugin)
if(FP8BENCH_HAS_CUDA)
  add_library(wrong_plugin MODULE wrong.cu)
  add_library(example_plugin MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/example.cu)
  list(APPEND plugins wrong_plugin example_plugin)
endif()
set_property(TARGET ${plugins} PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
set_property(TARGET ${plugins} PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
add_dependencies(sweep_tests fp8bench ${plugins})

# Two plug-ins, each with its own library of one name beside it.
foreach(edition 1 2)
  add_library(dependency_${edition} SHARED dependency.cpp)
  target_compile_definitions(dependency_${edition} PRIVATE EDITION=${edition})
  set_property(TARGET dependency_${edition} PROPERTY OUTPUT_NAME dependency)
  add_library(linking_${edition} MODULE host.cpp)
  target_compile_definitions(linking_${edition} PRIVATE PLUGIN_NAME="edition${edition}")
  target_include_directories(linking_${edition} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(linking_${edition} PRIVATE -Wl,--no-as-needed dependency_${edition})
  set_target_properties(dependency_${edition} linking_${edition} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins/edition${edition} BUILD_RPATH_USE_ORIGIN ON)
  add_dependencies(sweep_tests linking_${edition})
endforeach()

find_program(PYTHON3 python3)
if(PYTHON3)
  add_test(NAME Python.PluginsGetTheirOwnModules COMMAND ${PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/imports_test.py
    ${PROJECT_BINARY_DIR}/python)
endif()
