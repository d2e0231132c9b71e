#include "commands/cli/run_plugins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "commands/cli/sweep_flags.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {

Contenders load_plugins_for(const Plan& plan, std::vector<PluginSource> sources,
                            std::optional<double> case_timeout_s) {
  std::vector<std::string> ops;
  for (const Case& spec : plan.cases) {
    if (std::ranges::count(ops, spec.op) == 0) ops.push_back(spec.op);
  }
  for (PluginSource& source : sources) source.ops = ops;
  return load_plugins(sources, case_timeout_s);
}

void check_kernel_names(const Plan& plan, const Contenders& plugins) {
  for (const std::string& name : kernels_named_in(plan)) {
    if (std::ranges::any_of(plugins, [&](const auto& plugin) { return names_plugin(name, *plugin); }))
      continue;
    if (is_plugin_variant(name))
      throw InputError(fmt::format("kernels: no plug-in's variant matches {}", name));
    if (name.starts_with("plugin:")) {
      throw InputError(fmt::format("kernels: no file given to --plugin is called {}", name));
    }
    require_known_kernels({name});
  }
}

std::vector<std::string> names_of_plugins(const Contenders& plugins) {
  std::vector<std::string> names;
  for (const auto& plugin : plugins) names.emplace_back(without_plugin_variant(plugin->kernel));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

// Our own kernels would pass, and the exit code would say nothing about the user's.
void require_plugins_join(const Plan& plan, const Contenders& plugins, const ContendersOf& contenders_of) {
  for (const std::string& name : names_of_plugins(plugins)) {
    const auto is_joined = [&](const Case& spec) {
      return std::ranges::any_of(contenders_of(spec), [&](const auto& each) {
        return without_plugin_variant(each->kernel) == name;
      });
    };
    if (std::ranges::none_of(plan.cases, is_joined))
      throw InputError(fmt::format("{} has no function for any case of this sweep, such as {}", name,
                                   plan.cases.front().id));
  }
}

std::vector<std::string> kernels_joining(const Plan& plan, const ContendersOf& contenders_of) {
  std::vector<std::string> kernels;
  for (const Case& spec : plan.cases) {
    for (const auto& contender : contenders_of(spec)) {
      if (std::ranges::count(kernels, contender->kernel) == 0) kernels.push_back(contender->kernel);
    }
  }
  return kernels;
}

void add_python_versions(ToolInfo& tool) {
  const Json versions = ask_python({{"do", "versions"}});
  tool.pytorch = versions["pytorch"];
  tool.triton = versions["triton"];
}

}  // namespace fp8bench
