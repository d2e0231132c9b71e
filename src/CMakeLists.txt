set(headers_from fp8bench_core)

# Each folder is a library, and uses only those before it.
foreach(folder
    base/core base/text base/os base/json base/worker
    numerics
    formats/tensors formats/weights formats/dump
    ops
    config
    report/record report/gate report/render
    bench/device bench/runner bench/contenders bench/ceilings bench/sweep
    commands/check commands/advise commands/bringup commands/refit commands/cli
    python)
  add_subdirectory(${folder})
endforeach()

# These only steer the work of the others. They compile a quarter faster with less optimization, and lose no speed.
foreach(folder ops check advise runner contenders sweep cli)
  target_compile_options(fp8bench_${folder} PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>")
endforeach()

add_executable(fp8bench main.cpp)
target_link_libraries(fp8bench PRIVATE fp8bench_cli)
set_target_properties(fp8bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fp8bench fp8bench_hosted)
