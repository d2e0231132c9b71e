fp8bench_tests(ops DEPENDS fp8bench_runner fp8bench_check
  SOURCES batched_test.cpp dump_test.cpp engines_test.cpp fused_test.cpp grouped_test.cpp layer_test.cpp operation_test.cpp
    planted_layers_test.cpp sample_test.cpp shortcuts_test.cpp training_test.cpp weights_test.cpp)
