// How a run's plug-ins fit its plan. What does not fit is an InputError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/sweep/target.hpp"
#include "config/plan.hpp"

namespace fp8bench {

Contenders load_plugins_for(const Plan& plan, std::vector<PluginSource> sources,
                            std::optional<double> case_timeout_s);

// Each of the plan's `kernels` must be a contender, a plug-in or a variant.
void check_kernel_names(const Plan& plan, const Contenders& plugins);

// Each once, without its variants.
std::vector<std::string> names_of_plugins(const Contenders& plugins);

void require_plugins_join(const Plan& plan, const Contenders& plugins, const ContendersOf& contenders_of);

// The kernels that join any of the plan's cases, each once.
std::vector<std::string> kernels_joining(const Plan& plan, const ContendersOf& contenders_of);

// Those of PyTorch and Triton, in the interpreter that this runs in.
void add_python_versions(ToolInfo& tool);

}  // namespace fp8bench
