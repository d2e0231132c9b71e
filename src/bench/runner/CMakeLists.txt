fp8bench_library(runner DEPENDS fp8bench_device fp8bench_config
  SOURCES chain.cpp doubts.cpp failure_dump.cpp figures.cpp layout.cpp sampling.cpp
  CUDA cuda/audit.cpp cuda/checker.cpp cuda/sequence.cpp cuda/memory.cpp cuda/preparing.cpp cuda/race.cpp cuda/retrial.cpp
    cuda/runner.cpp cuda/step_times.cpp cuda/timer.cpp cuda/tuner.cpp
  NO_CUDA no_cuda/runner.cpp)
