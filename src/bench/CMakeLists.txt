fp8bench_library(bench DEPENDS fp8bench_device fp8bench_config
  SOURCES figures.cpp layout.cpp sampling.cpp
  CUDA cuda/checker.cpp cuda/entrant.cpp cuda/memory.cpp cuda/race.cpp cuda/runner.cpp cuda/timer.cpp
    cuda/workshop.cpp
  NO_CUDA no_cuda/runner.cpp)
