#include "bench/contenders/plugins/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstddef>
#include <set>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/plugins/c_call.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

// A library is never unloaded, so loading it again only looks it up.
fp8bench_plugin load_library(const std::filesystem::path& path) {
  // Given a bare name, dlopen would search the system's folders.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError(dlerror());
  void* entry = dlsym(library, "fp8bench_get_plugin");
  if (entry == nullptr) throw InputError("it lacks the entry point fp8bench_get_plugin of fp8bench/plugin.h");
  const fp8bench_plugin* given = reinterpret_cast<decltype(&fp8bench_get_plugin)>(entry)();
  if (given == nullptr) throw InputError("fp8bench_get_plugin returned NULL");
  if (given->version > FP8BENCH_PLUGIN_VERSION) {
    throw InputError(fmt::format(
        "it was built for plug-in version {}, and this fp8bench has version {}; rebuild it with this "
        "installation's fp8bench/plugin.h",
        given->version, FP8BENCH_PLUGIN_VERSION));
  }
  if (given->version < FP8BENCH_PLUGIN_VERSION || std::ranges::any_of(given->reserved, std::identity())) {
    throw InputError(
        "it uses plug-in version 1 (offer_gemm and offer_quantize), which fp8bench does not call. Set ops, "
        "offer and launch instead, as examples/plugin/example.cu does, and rebuild it");
  }
  return *given;
}

std::set<std::filesystem::path> loaded_libraries() {
  std::set<std::filesystem::path> paths;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* set) {
    static_cast<std::set<std::filesystem::path>*>(set)->insert(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

// The loader finds a dependency by its name, and takes one that is loaded already without a look at the
// folder.
void note_dependencies(PluginInfo& info, const std::filesystem::path& path,
                       const std::set<std::filesystem::path>& before) {
  namespace fs = std::filesystem;
  const std::string folder = fs::canonical(path).parent_path() / "";
  std::vector<fs::path> own{path};
  for (const fs::path& library : loaded_libraries()) {
    if (before.contains(library) || fs::equivalent(library, path)) continue;
    info.singletons["the library " + library.filename().string()] = digest_of_files({library});
    if (fs::canonical(library).string().starts_with(folder)) own.push_back(library);
  }
  info.digest = digest_of_files(own);
}

std::vector<std::string> named_ops(const fp8bench_plugin& plugin) {
  std::vector<std::string> ops;
  for (const char* const* op = plugin.ops; op != nullptr && *op != nullptr; ++op) ops.emplace_back(*op);
  return ops;
}

}  // namespace

PluginInfo inspect_library(const std::filesystem::path& path) {
  const std::set<std::filesystem::path> before = loaded_libraries();
  const fp8bench_plugin plugin = load_library(path);
  const std::vector<std::string> ops = named_ops(plugin);
  if (ops.empty() || plugin.offer == nullptr || plugin.launch == nullptr)
    throw InputError("it must set all of ops, offer and launch");
  PluginInfo info{.name = plugin.name != nullptr ? plugin.name : ""};
  const std::vector<std::string> known = operation_names();
  for (const std::string& op : ops) {
    if (std::count(known.begin(), known.end(), op) == 0)
      throw InputError(fmt::format("its `ops` has '{}', which is no operation{} The operations: {}", op,
                                   did_you_mean(likely_choice(op, known)), joined(known)));
    info.functions[op] = operation_named(op).parameters;
  }
  note_dependencies(info, path, before);
  return info;
}

StepOffer library_offer(const std::filesystem::path& path, const Call& call, const OfferRequest& request) {
  return offer_from_c(load_library(path), call, request);
}

}  // namespace fp8bench
