target_sources(fp8bench_ops PRIVATE operation.cpp)
