fp8bench_library(core DEPENDS fp8bench_planning fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  SOURCES case.cpp)
target_include_directories(fp8bench_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

fp8bench_library(text DEPENDS fp8bench_core ${UTF8PROC_LIBRARY}
  SOURCES encoding.cpp escape.cpp text.cpp)
target_include_directories(fp8bench_text SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
fp8bench_library(os DEPENDS fp8bench_text
  SOURCES clock.cpp files.cpp messages.cpp status_line.cpp)
fp8bench_library(worker DEPENDS fp8bench_os
  SOURCES channel.cpp signals.cpp worker.cpp)
fp8bench_library(json DEPENDS fp8bench_text
  SOURCES fields.cpp text.cpp)
fp8bench_library(record DEPENDS fp8bench_os fp8bench_json
  SOURCES groups.cpp json.cpp merge.cpp ruling.cpp setup.cpp statistics.cpp)
fp8bench_library(gate DEPENDS fp8bench_record
  SOURCES gate.cpp json.cpp remeasure.cpp speed_evidence.cpp speed_gate.cpp)
fp8bench_library(render DEPENDS fp8bench_gate
  SOURCES changes.cpp charts.cpp columns.cpp present.cpp render.cpp scale.cpp summaries.cpp write_data.cpp
    write_html.cpp write_markdown.cpp write_svg.cpp write_terminal.cpp)
fp8bench_library(tensors DEPENDS fp8bench_os
  SOURCES checkpoint.cpp header.cpp safetensors.cpp scale_layout.cpp tensor.cpp)
fp8bench_library(reference DEPENDS fp8bench_os fp8bench_unfused
  SOURCES diagnosis.cpp expectations.cpp gemm_errors.cpp gemm_judge.cpp gemm_search.cpp host_backend.cpp
    operands.cpp predict.cpp quantize_judge.cpp round_trip.cpp rules.cpp
  CUDA cuda/cuda_backend.cu
  NO_CUDA no_cuda/cuda_backend.cpp)
# Unoptimized, the reference's loops would make even small tests take minutes.
target_compile_options(fp8bench_reference PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O2>")
# The reference uses nothing newer than sm_89, so one PTX serves every listed GPU and is compiled only once.
if(FP8BENCH_HAS_CUDA AND CMAKE_CUDA_ARCHITECTURES MATCHES "^((89|9[0-9]|1[0-9][0-9])(-real|-virtual)?(;|$))+$")
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "([0-9]+).*" "sm_\\1" OUTPUT_VARIABLE reference_gpus)
  list(REMOVE_DUPLICATES reference_gpus)
  list(JOIN reference_gpus "," reference_gpus)
  set_target_properties(fp8bench_reference PROPERTIES CUDA_ARCHITECTURES OFF)
  set_source_files_properties(reference/cuda/cuda_backend.cu PROPERTIES
    COMPILE_OPTIONS "-arch=compute_89;-code=compute_89,${reference_gpus}")
endif()
fp8bench_library(weights DEPENDS fp8bench_reference fp8bench_tensors
  SOURCES case_data.cpp sample.cpp sampled_case.cpp)
fp8bench_library(dump DEPENDS fp8bench_weights
  SOURCES reader.cpp writer.cpp)
fp8bench_library(ops DEPENDS fp8bench_dump fp8bench_kernels
  SOURCES draft.cpp operand.cpp registry.cpp step.cpp)
file(GLOB operations CONFIGURE_DEPENDS ops/*/CMakeLists.txt)
foreach(operation IN LISTS operations)
  cmake_path(GET operation PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
fp8bench_library(config DEPENDS fp8bench_ops
  SOURCES case_list.cpp describe.cpp grid.cpp key_values.cpp keys.cpp models.cpp plan.cpp schema.cpp
    settings.cpp shipped.cpp source.cpp spelling.cpp values.cpp workloads.cpp)
set_source_files_properties(config/shipped.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_CONFIGS_DIR=\"${PROJECT_SOURCE_DIR}/configs\"")
fp8bench_library(check DEPENDS fp8bench_config
  SOURCES check.cpp claims.cpp)
fp8bench_library(device DEPENDS fp8bench_record ${CMAKE_DL_LIBS}
  SOURCES device.cpp nvml.cpp power_meter.cpp version.cpp
  CUDA cuda/device_query.cpp cuda/probes.cu cuda/resources.cpp cuda/watch.cpp
  NO_CUDA no_cuda/absent.cpp)
fp8bench_library(bench DEPENDS fp8bench_device fp8bench_config
  SOURCES figures.cpp layout.cpp sampling.cpp
  CUDA cuda/checker.cpp cuda/entrant.cpp cuda/memory.cpp cuda/race.cpp cuda/runner.cpp cuda/timer.cpp
    cuda/workshop.cpp
  NO_CUDA no_cuda/runner.cpp)
fp8bench_library(contenders DEPENDS fp8bench_bench
  SOURCES lineup.cpp plugin.cpp cublaslt/choice.cpp cublaslt/config.cpp cublaslt/contender.cpp
    cublaslt/rules.cpp cublaslt/search.cpp cublaslt/winners.cpp
  CUDA cublaslt/cuda/functions.cpp cublaslt/cuda/library.cpp
  NO_CUDA cublaslt/no_cuda/library.cpp)
fp8bench_library(ceilings DEPENDS fp8bench_contenders
  CUDA cuda/ceilings.cpp
  NO_CUDA no_cuda/ceilings.cpp)
fp8bench_library(sweep DEPENDS fp8bench_ceilings fp8bench_gate fp8bench_worker
  SOURCES activity.cpp contents.cpp precedents.cpp progress.cpp selection.cpp supervisor.cpp sweep.cpp
    target.cpp)
fp8bench_library(bringup DEPENDS fp8bench_ceilings fp8bench_render fp8bench_worker
  SOURCES attribution.cpp burn_plan.cpp fleet.cpp json.cpp load.cpp node_names.cpp present_fleet.cpp
    present_node.cpp rules.cpp speed.cpp supervisor.cpp telemetry.cpp
  CUDA cuda/burn.cpp cuda/burn_data.cpp cuda/burn_kernels.cu cuda/examine.cpp cuda/known_answers.cpp
  NO_CUDA no_cuda/examine.cpp)
fp8bench_library(cli DEPENDS fp8bench_check fp8bench_sweep fp8bench_bringup CLI11::CLI11
  SOURCES application.cpp bringup.cpp check.cpp compare.cpp fleet.cpp info.cpp output.cpp plan.cpp report.cpp
    run.cpp sweep_flags.cpp usage.cpp)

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
