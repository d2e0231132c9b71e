fp8bench_library(tensors DEPENDS fp8bench_os
  SOURCES activations.cpp checkpoint.cpp checkpoint_config.cpp header.cpp orientation.cpp safetensors.cpp
    scale_shapes.cpp shards.cpp stored_scales.cpp tensor.cpp tensor_names.cpp)
