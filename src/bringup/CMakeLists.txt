fp8bench_library(bringup DEPENDS fp8bench_ceilings fp8bench_render fp8bench_worker
  SOURCES attribution.cpp burn_plan.cpp fleet.cpp json.cpp load.cpp node_names.cpp present_fleet.cpp
    present_node.cpp rules.cpp speed.cpp supervisor.cpp telemetry.cpp
  CUDA cuda/burn.cpp cuda/burn_data.cpp cuda/burn_kernels.cu cuda/examine.cpp cuda/known_answers.cpp
  NO_CUDA no_cuda/examine.cpp)
