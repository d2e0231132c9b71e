fp8bench_library(cli DEPENDS fp8bench_advise fp8bench_check fp8bench_sweep fp8bench_bringup CLI11::CLI11
  SOURCES advise.cpp application.cpp bringup.cpp check.cpp compare.cpp fleet.cpp info.cpp output.cpp plan.cpp
    probe.cpp replacing.cpp report.cpp run.cpp run_plugins.cpp sweep_flags.cpp trend.cpp usage.cpp)
