# One libFuzzer program for each input format. scripts/fuzz.sh builds and runs them.
function(fp8bench_fuzzer name library)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endfunction()

fp8bench_fuzzer(safetensors fp8bench_check)
fp8bench_fuzzer(config fp8bench_config)
