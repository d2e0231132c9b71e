fp8bench_library(bringup DEPENDS fp8bench_ceilings fp8bench_render fp8bench_worker
  SOURCES attribution.cpp burn_plan.cpp card_models.cpp conformity.cpp counter_rules.cpp fleet.cpp json.cpp load.cpp
    metrics.cpp neighbours.cpp node_history.cpp node_names.cpp peers.cpp present_fleet.cpp present_node.cpp rating.cpp
    rules.cpp speed.cpp supervisor.cpp telemetry.cpp
  CUDA cuda/burn.cpp cuda/burn_data.cpp cuda/burn_kernels.cu cuda/examine.cpp cuda/known_answers.cpp
  NO_CUDA no_cuda/examine.cpp)
