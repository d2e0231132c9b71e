fp8bench_library(bringup DEPENDS fp8bench_ceilings fp8bench_render fp8bench_worker
  SOURCES attribution.cpp burn_plan.cpp card_models.cpp conformity.cpp counter_rules.cpp fleet.cpp json.cpp
    link_rules.cpp load.cpp metrics.cpp neighbours.cpp node_history.cpp node_names.cpp not_tested.cpp other_loads.cpp
    peers.cpp present_fleet.cpp present_node.cpp rating.cpp rules.cpp speed.cpp supervisor.cpp telemetry.cpp wrong_bits.cpp
  CUDA cuda/burn.cpp cuda/burn_data.cpp cuda/burn_kernels.cu cuda/copies.cpp cuda/examine.cpp cuda/interlude.cpp
    cuda/known_answers.cpp cuda/load_kernels.cu cuda/memory_kernels.cu cuda/repeater.cpp cuda/tested_memory.cpp
  NO_CUDA no_cuda/examine.cpp)
