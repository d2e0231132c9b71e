// Users' kernels, from Python files and from libraries that follow fp8bench/plugin.h. Nothing here needs
// CUDA.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/runner/contender.hpp"

namespace fp8bench {

// What a Python plug-in may take, in each case, to compile and tune its kernels.
inline constexpr double kCompileLimitS = 300;

// Where a plug-in comes from.
struct PluginSource {
  std::filesystem::path path;    // empty for an object that the Python caller holds under the name
  std::string name;              // empty where the file gives it
  std::vector<std::string> ops;  // the sweep's, among which a lone function's operation is looked for first

  [[nodiscard]] bool is_python() const { return path.empty() || path.extension() == ".py"; }
  [[nodiscard]] std::string label() const { return path.empty() ? name : path.string(); }
};

inline bool has_python(const std::vector<PluginSource>& sources) {
  return std::ranges::any_of(sources, &PluginSource::is_python);
}

// FILE or NAME=FILE. A file whose own name looks like the second form is taken as it is.
PluginSource parse_plugin(const std::string& text);

struct PluginVariant {
  std::string name;
  std::string value;  // as JSON
};

struct PluginInfo {
  std::string name;
  std::string variant;  // a Python file's label; a library names one in each offer
  // For each operation that it has, the parameters that it takes.
  std::map<std::string, std::vector<std::string>> functions;
  std::vector<PluginVariant> variants;  // each of which has its own row
  std::map<std::string, std::string> claims;
  std::string digest;                    // of its file, and of its own modules or libraries
  std::vector<std::string> search_path;  // Python's, after the file has run; each entry is as Python gave it
  // What it brings of which a process has only one for each name, such as "the library libgemm.so". The
  // values tell two things of one name apart.
  std::map<std::string, std::string> singletons;
};

// Of the files' contents. Throws InputError.
std::string digest_of_files(const std::vector<std::filesystem::path>& files);

// If a plug-in is in Python, the command starts again inside the interpreter, and only there does this
// return. Throws InputError if there is no such interpreter, or if one is named and not needed.
void move_into_python_if_needed(const std::vector<PluginSource>& plugins,
                                const std::optional<std::string>& interpreter);

// Loads the file, which runs its code, so call it in a worker. Throws InputError, naming the path and the
// cause, if it is no plug-in.
PluginInfo inspect_plugin(const PluginSource& source);

// One, or one for each variant. They load the file when they are first asked for an offer, and so are safe to
// hold in the parent.
Contenders plugin_contenders(const PluginSource& source, const PluginInfo& info);

}  // namespace fp8bench
