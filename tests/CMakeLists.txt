find_package(GTest REQUIRED)
include(GoogleTest)

# The code under test is optimized in its own libraries; optimizing the tests would only slow the build.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

fp8bench_library(support DEPENDS fp8bench_os GTest::gtest
  SOURCES cache_folder.cpp main.cpp paths.cpp program.cpp)
target_include_directories(fp8bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FP8BENCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

fp8bench_tests(os
  SOURCES files_test.cpp)
fp8bench_tests(worker DEPENDS fp8bench_worker
  SOURCES worker_test.cpp)
fp8bench_tests(record DEPENDS fp8bench_render
  SOURCES record_test.cpp)
fp8bench_tests(gate DEPENDS fp8bench_render
  SOURCES doubt_test.cpp gate_test.cpp recorded_test.cpp)
fp8bench_tests(render DEPENDS fp8bench_render
  SOURCES browser_test.cpp formats_test.cpp)
fp8bench_tests(tensors DEPENDS fp8bench_tensors
  SOURCES checkpoint_test.cpp safetensors_test.cpp)
fp8bench_tests(reference DEPENDS fp8bench_reference fp8bench_tensors
  SOURCES gemm_test.cpp quantize_test.cpp recordings_test.cpp workload.cpp
  CUDA cuda/conversions_test.cpp cuda/device_test.cpp)
fp8bench_tests(config DEPENDS fp8bench_config
  SOURCES language_test.cpp shipped_test.cpp workloads_test.cpp)
fp8bench_tests(check DEPENDS fp8bench_check
  SOURCES check_test.cpp)
fp8bench_tests(kernels DEPENDS fp8bench_ceilings
  SOURCES gemm_plan_test.cpp quantize_plan_test.cpp refusals_test.cpp
  CUDA cuda/chain_test.cu cuda/launch_test.cpp cuda/portable_gemm_test.cpp cuda/quantize_test.cpp)
fp8bench_tests(ops DEPENDS fp8bench_bench fp8bench_check
  SOURCES dump_test.cpp operation_test.cpp sample_test.cpp weights_test.cpp)
fp8bench_tests(bench DEPENDS fp8bench_ceilings
  SOURCES decisions_test.cpp edge_cases.cpp planning_test.cpp
  CUDA cuda/catalog_test.cpp cuda/runner_test.cpp cuda/timing_test.cpp)
fp8bench_tests(contenders DEPENDS fp8bench_contenders
  SOURCES cublaslt_search_test.cpp)
fp8bench_tests(sweep DEPENDS fp8bench_cli
  SOURCES decisions_test.cpp plugin_test.cpp precedents_test.cpp run_test.cpp sweep_test.cpp)
add_subdirectory(plugins)
fp8bench_tests(bringup DEPENDS fp8bench_bringup
  SOURCES attribution_test.cpp fleet_test.cpp rules_test.cpp supervisor_test.cpp
  CUDA cuda/burn_test.cpp)
fp8bench_tests(cli DEPENDS fp8bench_tensors
  SOURCES bringup_test.cpp check_test.cpp info_test.cpp output_test.cpp plan_test.cpp report_test.cpp
    usage_test.cpp)
if(TARGET cli_tests)
  add_dependencies(cli_tests fp8bench)
endif()
fp8bench_tests(compat
  SOURCES released_test.cpp
  CUDA cuda/plugin_test.cpp)
add_subdirectory(compat/plugin_v1)

add_test(NAME Support.ARequiredGpuTurnsASkipIntoAFailure COMMAND cli_tests --gtest_filter=GpuCheckCommand.*)
set_tests_properties(Support.ARequiredGpuTurnsASkipIntoAFailure PROPERTIES
  ENVIRONMENT "FP8BENCH_REQUIRE_GPU=1;CUDA_VISIBLE_DEVICES=-1"
  PASS_REGULAR_EXPRESSION "may not be skipped.*FAILED" FAIL_REGULAR_EXPRESSION SKIPPED)

add_test(NAME Build.FailsWithoutTheToolkitThatItRequires COMMAND ${CMAKE_COMMAND} --fresh
  -S ${PROJECT_SOURCE_DIR} -B no-toolkit -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DFP8BENCH_REQUIRE_CUDA=ON)
set_tests_properties(Build.FailsWithoutTheToolkitThatItRequires PROPERTIES
  PASS_REGULAR_EXPRESSION "CMake Error.*FP8BENCH_REQUIRE_CUDA is on")

add_test(NAME Install.WorksAwayFromTheCheckout COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test.sh
  ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} $<$<BOOL:${FP8BENCH_HAS_CUDA}>:${CMAKE_CUDA_COMPILER}>)

add_test(NAME Slurm.RunsTheBatchScripts COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/slurm/slurm_test.sh $<TARGET_FILE:fp8bench>)
set_tests_properties(Slurm.RunsTheBatchScripts PROPERTIES LABELS slurm SKIP_RETURN_CODE 77 TIMEOUT 300)
