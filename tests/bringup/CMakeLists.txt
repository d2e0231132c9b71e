fp8bench_tests(bringup DEPENDS fp8bench_bringup
  SOURCES attribution_test.cpp fleet_test.cpp links_test.cpp metrics_test.cpp nvml_test.cpp order_test.cpp
    rating_test.cpp rules_test.cpp supervisor_test.cpp wrong_bits_test.cpp
  CUDA cuda/burn_test.cpp cuda/coverage_test.cpp)

foreach(driver old new)
  add_library(nvml_${driver} MODULE mock_nvml/${driver}_driver.cpp mock_nvml/common.cpp)
  target_include_directories(nvml_${driver} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_property(TARGET nvml_${driver} PROPERTY LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(bringup_tests nvml_${driver})
endforeach()
