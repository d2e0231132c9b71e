fp8bench_library(advise DEPENDS fp8bench_config fp8bench_render
  SOURCES advice.cpp errors.cpp findings.cpp json.cpp plan.cpp present.cpp times.cpp)
