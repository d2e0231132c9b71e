// What fp8bench_host.py calls in place of main().
#include "base/os/process.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "commands/cli/application.hpp"

extern "C" int fp8bench_main(int argc, char** argv, fp8bench::PythonHandler handler) {
  fp8bench::set_program_path(argv[0]);
  fp8bench::set_python_handler(handler);
  return fp8bench::run_application(argc, argv);
}
