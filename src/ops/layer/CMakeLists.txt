target_sources(fp8bench_ops PRIVATE operation.cpp parts.cpp read.cpp step.cpp)
