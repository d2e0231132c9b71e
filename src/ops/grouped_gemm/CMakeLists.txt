target_sources(fp8bench_ops PRIVATE judge.cpp layouts.cpp operands.cpp operation.cpp read.cpp step.cpp)
