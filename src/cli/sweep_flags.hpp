// The arguments that `plan` and `run` share.
#pragma once

#include <set>
#include <string>

#include "cli/command.hpp"
#include "config/plan.hpp"

namespace fp8bench {

// Appends the positional CONFIG, --filter, --device and a flag for each sweep and timing key. They fill
// `request`, which must outlive the command and stay where it is.
void add_sweep_arguments(Command& command, PlanRequest& request);

std::set<std::string> kernels_named_in(const Plan& plan);

}  // namespace fp8bench
