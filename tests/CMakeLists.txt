find_package(GTest REQUIRED)
include(GoogleTest)

# The code under test is optimized in its own libraries; optimizing the tests would only slow the build.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

fp8bench_library(support DEPENDS fp8bench_os GTest::gtest)
target_include_directories(fp8bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FP8BENCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

fp8bench_tests(os)
fp8bench_tests(worker DEPENDS fp8bench_worker)
fp8bench_tests(record DEPENDS fp8bench_render)
fp8bench_tests(gate DEPENDS fp8bench_render)
fp8bench_tests(render DEPENDS fp8bench_render)
fp8bench_tests(tensors DEPENDS fp8bench_tensors)
fp8bench_tests(reference DEPENDS fp8bench_reference fp8bench_tensors)
fp8bench_tests(config DEPENDS fp8bench_config)
fp8bench_tests(check DEPENDS fp8bench_check)
fp8bench_tests(kernels DEPENDS fp8bench_ceilings)
fp8bench_tests(ops DEPENDS fp8bench_bench fp8bench_check)
fp8bench_tests(bench DEPENDS fp8bench_ceilings)
fp8bench_tests(contenders DEPENDS fp8bench_contenders)
fp8bench_tests(sweep DEPENDS fp8bench_cli)
add_subdirectory(plugins)
fp8bench_tests(bringup DEPENDS fp8bench_bringup)
fp8bench_tests(cli DEPENDS fp8bench_tensors)
if(TARGET cli_tests)
  add_dependencies(cli_tests fp8bench)
endif()
fp8bench_tests(compat)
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
