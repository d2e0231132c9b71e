fp8bench_library(tensors DEPENDS fp8bench_os
  SOURCES checkpoint.cpp header.cpp safetensors.cpp scale_layout.cpp tensor.cpp)
