target_sources(fp8bench_ops PRIVATE cast.cpp operation.cpp read.cpp rules.cpp step.cpp)
