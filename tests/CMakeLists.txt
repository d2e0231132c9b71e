find_package(GTest REQUIRED)
include(GoogleTest)

# The code under test is optimized in its own libraries; optimizing the tests would only slow the build.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")
list(APPEND common_headers <gtest/gtest.h>)
set(headers_from fp8bench_support)

foreach(folder support os worker record gate trend render tensors numerics config check advise kernels ops library
    bench contenders sweep plugins bringup cli refit compat)
  add_subdirectory(${folder})
endforeach()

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

add_test(NAME Kubernetes.LeavesAReportOfEachNode COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/kubernetes/kubernetes_test.sh $<TARGET_FILE:fp8bench>)

add_test(NAME Recipes.BisectAndChart COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/recipes/recipes_test.sh $<TARGET_FILE:fp8bench>)
set_tests_properties(Recipes.BisectAndChart PROPERTIES SKIP_RETURN_CODE 77)
