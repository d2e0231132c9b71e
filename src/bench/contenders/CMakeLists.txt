fp8bench_library(contenders DEPENDS fp8bench_runner fp8bench_worker
  SOURCES contenders.cpp plugin.cpp cublaslt/choice.cpp cublaslt/config.cpp cublaslt/contender.cpp cublaslt/folders.cpp
    cublaslt/per_expert.cpp cublaslt/rules.cpp cublaslt/scales.cpp cublaslt/search.cpp cublaslt/winners.cpp
    plugins/c_call.cpp plugins/claims.cpp plugins/interpreter.cpp plugins/library.cpp
    plugins/python.cpp
  CUDA cublaslt/cuda/description.cpp cublaslt/cuda/functions.cpp cublaslt/cuda/library.cpp
  NO_CUDA cublaslt/no_cuda/library.cpp)
set_source_files_properties(cublaslt/cuda/functions.cpp PROPERTIES
  COMPILE_DEFINITIONS "FP8BENCH_TOOLKIT_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
