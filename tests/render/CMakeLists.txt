fp8bench_tests(render DEPENDS fp8bench_render
  SOURCES browser_test.cpp formats_test.cpp race_test.cpp speed_charts_test.cpp steps_test.cpp winners_test.cpp)
