target_sources(fp8bench_ops PRIVATE layouts.cpp operation.cpp read.cpp rows.cpp step.cpp)
