fp8bench_library(config DEPENDS fp8bench_ops fp8bench_json
  SOURCES call.cpp case_list.cpp claim_values.cpp claims.cpp describe.cpp families.cpp grid.cpp key_values.cpp keys.cpp model_fields.cpp
    models.cpp plan.cpp schema.cpp settings.cpp shipped.cpp source.cpp spelling.cpp values.cpp workloads.cpp)
set_source_files_properties(shipped.cpp PROPERTIES COMPILE_DEFINITIONS
  "FP8BENCH_CONFIGS_DIR=\"${PROJECT_SOURCE_DIR}/configs\"")
