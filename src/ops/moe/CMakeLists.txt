target_sources(fp8bench_ops PRIVATE combine.cpp dispatch.cpp operation.cpp shortcuts.cpp swiglu.cpp)
