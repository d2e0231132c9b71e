// Users' kernels, from libraries that follow include/fp8bench/plugin.h. Nothing here needs CUDA.
#pragma once

#include <filesystem>
#include <string>

#include "bench/contender.hpp"

namespace fp8bench {

struct PluginInfo {
  std::string name;
  bool has_gemm = false;
  bool has_quantize = false;
};

// Loads the library, which runs its code, so call it in a worker. Throws InputError, naming the path and the
// cause, if it is no plug-in of this version.
PluginInfo inspect_plugin(const std::filesystem::path& path);

// It loads the library when it is first asked for an offer, and so is safe to hold in the parent.
std::shared_ptr<const Contender> plugin_contender(const std::filesystem::path& path, const PluginInfo& info);

}  // namespace fp8bench
