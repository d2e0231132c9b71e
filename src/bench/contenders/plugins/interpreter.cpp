#include "bench/contenders/plugins/interpreter.hpp"

#include <fmt/format.h>

#include <limits>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/os/process.hpp"
#include "bench/runner/contender.hpp"

namespace fp8bench {
namespace {

PythonHandler python_handler = nullptr;

// As it is installed, or as it lies in a build folder.
std::filesystem::path host_script() {
  const std::filesystem::path folder = program_path().parent_path();
  for (const char* relative : {"python", "../lib/fp8bench/python"}) {
    std::filesystem::path script = folder / relative / "fp8bench_host.py";
    if (std::error_code error; std::filesystem::exists(script, error)) return script;
  }
  throw InputError(fmt::format("Python plug-ins need the folder {}, which is installed with the program",
                               (folder.parent_path() / "lib/fp8bench/python").string()));
}

}  // namespace

void set_python_handler(PythonHandler handler) { python_handler = handler; }

void move_into_python(const std::string& interpreter) {
  if (python_handler != nullptr) return;
  std::vector<std::string> command{interpreter, host_script(), program_path()};
  std::istringstream words(read_file("/proc/self/cmdline", std::numeric_limits<int>::max()));
  words.ignore(std::numeric_limits<std::streamsize>::max(), '\0');
  for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
  try {
    // Any other program would take this one's place, and its exit code would pass for a verdict.
    if (output_of({interpreter, "-ISc", "import ctypes, sys; print(sys.version_info >= (3, 9))"}) != "True\n")
      throw InputError("it is not Python 3.9 or later, with ctypes");
    become(command);
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "cannot run Python plug-ins with '{}': {}. Activate the environment that has PyTorch, or name its "
        "interpreter with --python",
        interpreter, error.what()));
  }
}

Json ask_python(const Json& request) {
  if (python_handler == nullptr) throw std::logic_error("the program is not inside Python");
  const Json answer = parse_json(python_handler(json_text(request).c_str()));
  if (answer.contains("declined")) throw Declined(answer["declined"].get<std::string>());
  if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
  return answer["value"];
}

}  // namespace fp8bench
