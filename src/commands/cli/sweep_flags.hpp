// The arguments that `plan`, `run` and `advise` share, and what they pick.
#pragma once

#include <set>
#include <string>

#include "bench/sweep/target.hpp"
#include "commands/cli/command.hpp"
#include "config/keys.hpp"
#include "config/plan.hpp"

namespace fp8bench {

// Appends the positional CONFIG, --filter, --device and a flag for each sweep and timing key. They fill
// `request`, which must outlive the command and stay where it is.
void add_sweep_arguments(Command& command, PlanRequest& request);
// The flag of one key.
Argument claim_argument(const config::Key& key, std::optional<std::string>& value);
Argument key_argument(std::string_view name, PlanRequest& request);

// For search_gpu(), of a GPU that is named by its index or its UUID.
std::string selector_of(const DeviceChoice& device);

// `search` is the one that has been made already, if any.
Target choose_target(const Plan& plan, std::optional<GpuSearch> search, bool with_ceilings);

std::set<std::string> kernels_named_in(const Plan& plan);

}  // namespace fp8bench
