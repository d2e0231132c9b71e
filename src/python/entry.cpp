// What the Python package calls. _library.py is the other side.
#include <new>

#include "base/core/errors.hpp"
#include "base/os/process.hpp"
#include "base/worker/signals.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "commands/cli/application.hpp"
#include "python/calls.hpp"

// In place of main().
extern "C" int fp8bench_main(int argc, char** argv, fp8bench::PythonHandler handler, bool python_was_named) {
  fp8bench::set_program_path(argv[0]);
  fp8bench::set_python_handler(handler, python_was_named);
  return fp8bench::run_application(argc, argv);
}

// Takes and returns JSON. The answer is valid until the thread's next call. It has a "value", or else the
// "message" of an error and the name of the exception to "raise".
extern "C" const char* fp8bench_call(const char* request, fp8bench::PythonHandler handler) {
  using namespace fp8bench;
  thread_local std::string text;
  Json answer;
  try {
    if (handler != nullptr) set_python_handler(handler, true);
    answer = {{"value", answer_python(parse_json(request))}};
  } catch (const InputError& error) {
    answer = {{"raise", "ValueError"}, {"message", error.what()}};
  } catch (const std::bad_alloc&) {
    answer = {{"raise", "MemoryError"}, {"message", "there is not enough memory"}};
  } catch (const std::exception& error) {
    answer = {{"raise", "RuntimeError"}, {"message", error.what()}};
  }
  text = json_text(answer);
  return text.c_str();
}

// Ends another thread's sweep, as soon as its kernel has returned.
extern "C" void fp8bench_stop() { fp8bench::ask_to_stop(); }
