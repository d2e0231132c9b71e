fp8bench_tests(advise DEPENDS fp8bench_advise
  SOURCES command_test.cpp errors_test.cpp findings_test.cpp times_test.cpp)
add_dependencies(advise_tests fp8bench)

add_test(NAME Advise.TheExampleCapturesLayersAndRoutedExperts
  COMMAND sh -c "python=$(command -v \"\${FP8BENCH_TORCH_PYTHON:-python3}\") || exit 77; exec \"$python\" \"$@\"" sh
    ${CMAKE_CURRENT_SOURCE_DIR}/capture_test.py $<TARGET_FILE:fp8bench>)
set_tests_properties(Advise.TheExampleCapturesLayersAndRoutedExperts PROPERTIES
  LABELS advise SKIP_RETURN_CODE 77 TIMEOUT 300)
