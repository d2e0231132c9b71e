target_sources(fp8bench_ops PRIVATE operation.cpp read.cpp rules.cpp step.cpp stored.cpp)
