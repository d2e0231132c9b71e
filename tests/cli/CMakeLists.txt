fp8bench_tests(cli DEPENDS fp8bench_tensors
  SOURCES bringup_test.cpp check_test.cpp info_test.cpp output_test.cpp plan_test.cpp report_test.cpp
    trend_test.cpp usage_test.cpp weights_test.cpp)
if(TARGET cli_tests)
  add_dependencies(cli_tests fp8bench)
endif()
