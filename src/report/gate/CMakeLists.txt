fp8bench_library(gate DEPENDS fp8bench_record
  SOURCES gate.cpp json.cpp race.cpp remeasure.cpp speed_evidence.cpp speed_gate.cpp)
