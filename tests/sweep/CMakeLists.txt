fp8bench_tests(sweep DEPENDS fp8bench_cli
  SOURCES decisions_test.cpp other_gpus_test.cpp plugin_test.cpp pins_test.cpp python_test.cpp run_test.cpp
    sweep_test.cpp)

# Preloaded, it answers to the real library's name.
if(FP8BENCH_HAS_CUDA)
  add_library(stand_in_cublaslt SHARED cuda/stand_in_cublaslt.cu)
  set_target_properties(stand_in_cublaslt PROPERTIES NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_options(stand_in_cublaslt PRIVATE LINKER:-soname,libcublasLt.so.${CUDAToolkit_VERSION_MAJOR})
  add_dependencies(sweep_tests stand_in_cublaslt)
endif()
