set(headers_from fp8bench_core)

# Each folder is a library, and uses only those before it.
foreach(folder
    base/core base/text base/os base/json base/worker
    numerics
    formats/tensors formats/weights formats/dump
    ops
    config
    library
    report/record report/gate report/trend report/render
    bench/device bench/runner bench/contenders bench/ceilings bench/probe bench/sweep
    commands/check commands/advise commands/bringup commands/refit commands/cli
    python)
  add_subdirectory(${folder})
endforeach()

# No inner loop lies in these, and they compile a fifth to a third faster with less optimization.
function(fp8bench_optimize level)
  foreach(name IN LISTS ARGN)
    target_compile_options(fp8bench_${name} PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:${level}>")
  endforeach()
endfunction()
fp8bench_optimize(-O1 ops config render bringup)
fp8bench_optimize(-Og runner contenders ceilings probe sweep check advise cli)

add_executable(fp8bench main.cpp)
target_link_libraries(fp8bench PRIVATE fp8bench_cli)
set_target_properties(fp8bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fp8bench fp8bench_hosted fp8bench_library)  # all that an installation has
