#include "bench/contenders/plugins/interpreter.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/os/process.hpp"
#include "base/worker/worker.hpp"
#include "bench/runner/contender.hpp"

namespace fp8bench {
namespace {

PythonHandler python_handler = nullptr;
bool is_named_python = false;

// In the Python package, in a build folder, or beside the installed program.
std::filesystem::path start_script() {
  const std::filesystem::path folder = program_path().parent_path();
  for (const char* relative : {".", "python/fp8bench", "../lib/fp8bench/python/fp8bench"}) {
    std::filesystem::path script = folder / relative / "_start.py";
    if (std::error_code error; std::filesystem::exists(script, error)) return script;
  }
  throw InputError(fmt::format("Python plug-ins need the folder {}, which is installed with the program",
                               (folder.parent_path() / "lib/fp8bench/python").string()));
}

}  // namespace

void set_python_handler(PythonHandler handler, bool was_named) {
  python_handler = handler;
  is_named_python = was_named;
}

void move_into_python(const std::optional<std::string>& named) {
  if (python_handler != nullptr && (is_named_python || !named)) return;
  const std::string interpreter = named.value_or("python3");
  std::vector<std::string> command{interpreter, start_script(), program_path()};
  command.insert(command.end(), program_words().begin(), program_words().end());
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

void import_pytorch() {
  ask_python({{"do", "import_pytorch"}});
  // Its destructors would cost each worker a quarter of a second. A profiler registers later, as CUDA starts.
  if (!WithoutWorkers::exists()) skip_earlier_exit_handlers();
}

Json ask_python(const Json& request) {
  if (python_handler == nullptr) throw std::logic_error("the program is not inside Python");
  const Json answer = parse_json(python_handler(json_text(request).c_str()));
  if (answer.contains("declined")) throw Declined(answer["declined"].get<std::string>());
  if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
  return answer["value"];
}

std::string bytes_in_json(const std::string& bytes) {
  std::string digits;
  for (const char letter : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(letter));
  return digits;
}

std::string bytes_from_json(const std::string& digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

}  // namespace fp8bench
