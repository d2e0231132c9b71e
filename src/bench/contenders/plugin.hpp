// Users' kernels, from Python files and from libraries that follow fp8bench/plugin.h. Nothing here needs
// CUDA.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/runner/contender.hpp"

namespace fp8bench {

// What a Python plug-in may take, in each case, to compile and tune its kernels.
inline constexpr double kCompileLimitS = 300;

struct PluginInfo {
  std::string name;
  std::string variant;  // a Python file's; a library names one in each offer
  // For each operation that it has, the parameters that it takes.
  std::map<std::string, std::vector<std::string>> functions;
  std::string digest;                    // of its file, and of its own modules or libraries
  std::vector<std::string> search_path;  // Python's, after the file has run; each entry is as Python gave it
  // What it brings of which a process has only one for each name, such as "the library libgemm.so". The
  // values tell two things of one name apart.
  std::map<std::string, std::string> singletons;
};

// Of the files' contents. Throws InputError.
std::string digest_of_files(const std::vector<std::filesystem::path>& files);

bool is_python_plugin(const std::filesystem::path& path);

// If a plug-in is a Python file, the command starts again inside the interpreter, and only there does this
// return. Throws InputError if there is no such interpreter, or if one is named and not needed.
void move_into_python_if_needed(const std::vector<std::string>& plugins,
                                const std::optional<std::string>& interpreter);

// Loads the file, which runs its code, so call it in a worker. Throws InputError, naming the path and the
// cause, if it is no plug-in.
PluginInfo inspect_plugin(const std::filesystem::path& path);

// It loads the file when it is first asked for an offer, and so is safe to hold in the parent.
std::shared_ptr<const Contender> plugin_contender(const std::filesystem::path& path, const PluginInfo& info);

}  // namespace fp8bench
