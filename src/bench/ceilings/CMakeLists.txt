fp8bench_library(ceilings DEPENDS fp8bench_contenders
  CUDA cuda/ceilings.cpp
  NO_CUDA no_cuda/ceilings.cpp)
