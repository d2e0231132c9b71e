target_sources(fp8bench_ops PRIVATE operation.cpp read.cpp step.cpp)
