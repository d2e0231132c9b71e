fp8bench_library(probe DEPENDS fp8bench_contenders
  SOURCES probe.cpp
  CUDA cuda/paths.cpp cuda/warp_product.cu
  NO_CUDA no_cuda/paths.cpp)
