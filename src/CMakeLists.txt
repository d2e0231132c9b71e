fp8bench_library(core DEPENDS fp8bench_planning fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(fp8bench_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

fp8bench_library(text DEPENDS fp8bench_core ${UTF8PROC_LIBRARY})
target_include_directories(fp8bench_text SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
fp8bench_library(os DEPENDS fp8bench_text)
fp8bench_library(worker DEPENDS fp8bench_os)
fp8bench_library(json DEPENDS fp8bench_text)
fp8bench_library(record DEPENDS fp8bench_os fp8bench_json)
fp8bench_library(gate DEPENDS fp8bench_record)
fp8bench_library(render DEPENDS fp8bench_gate)
fp8bench_library(tensors DEPENDS fp8bench_os)
fp8bench_library(reference DEPENDS fp8bench_os)
# Unoptimized, the reference's loops would make even small tests take minutes.
set_source_files_properties(reference/host_backend.cpp PROPERTIES COMPILE_OPTIONS -O2)
# The reference uses nothing newer than sm_89, so one PTX serves every listed GPU and is compiled only once.
if(FP8BENCH_HAS_CUDA AND CMAKE_CUDA_ARCHITECTURES MATCHES "^((89|9[0-9]|1[0-9][0-9])(-real|-virtual)?(;|$))+$")
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "([0-9]+).*" "sm_\\1" OUTPUT_VARIABLE reference_gpus)
  list(REMOVE_DUPLICATES reference_gpus)
  list(JOIN reference_gpus "," reference_gpus)
  set_target_properties(fp8bench_reference PROPERTIES CUDA_ARCHITECTURES OFF)
  set_source_files_properties(reference/cuda/cuda_backend.cu PROPERTIES
    COMPILE_OPTIONS "-arch=compute_89;-code=compute_89,${reference_gpus}")
endif()
fp8bench_library(weights DEPENDS fp8bench_reference fp8bench_tensors)
fp8bench_library(dump DEPENDS fp8bench_weights)
fp8bench_library(ops DEPENDS fp8bench_dump fp8bench_kernels)
fp8bench_library(config DEPENDS fp8bench_ops)
set_source_files_properties(config/shipped.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_CONFIGS_DIR=\"${PROJECT_SOURCE_DIR}/configs\"")
fp8bench_library(check DEPENDS fp8bench_config)
fp8bench_library(device DEPENDS fp8bench_record ${CMAKE_DL_LIBS})
fp8bench_library(bench DEPENDS fp8bench_device fp8bench_config)
fp8bench_library(contenders DEPENDS fp8bench_bench)
fp8bench_library(ceilings DEPENDS fp8bench_contenders)
fp8bench_library(sweep DEPENDS fp8bench_ceilings fp8bench_gate fp8bench_worker)
fp8bench_library(bringup DEPENDS fp8bench_ceilings fp8bench_render fp8bench_worker)
fp8bench_library(cli DEPENDS fp8bench_check fp8bench_sweep fp8bench_bringup CLI11::CLI11)

# -O1 compiles in much less time. Only the libraries that loop over tensors or large reports gain from more.
foreach(name IN ITEMS worker config ops device bench contenders sweep cli)
  target_compile_options(fp8bench_${name} PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>")
endforeach()

add_executable(fp8bench main.cpp)
target_link_libraries(fp8bench PRIVATE fp8bench_cli)
set_target_properties(fp8bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Reports name the commit that was built, so every build looks it up. Linters need it before any build.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(write_commit ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/commit.hpp
                 -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
execute_process(COMMAND ${write_commit})
add_custom_target(fp8bench_commit COMMAND ${write_commit} BYPRODUCTS ${generated}/commit.hpp VERBATIM)
add_dependencies(fp8bench_device fp8bench_commit)
set_source_files_properties(device/version.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${generated} COMPILE_DEFINITIONS "FP8BENCH_VERSION=\"${PROJECT_VERSION}\"")
set_source_files_properties(contenders/cublaslt/cuda/functions.cpp PROPERTIES
  COMPILE_DEFINITIONS "FP8BENCH_TOOLKIT_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
