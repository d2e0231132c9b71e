fp8bench_library(sweep DEPENDS fp8bench_ceilings fp8bench_probe fp8bench_gate fp8bench_worker
  SOURCES activity.cpp contents.cpp pins.cpp progress.cpp selection.cpp supervisor.cpp sweep.cpp
    target.cpp)
