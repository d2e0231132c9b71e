// The gate within one run, which holds plug-ins against another contender, such as their own older version.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/gate/gate.hpp"

namespace fp8bench {

// Throws InputError unless `versus` is one contender, and `kernels` have a plug-in besides it.
void require_race(const std::string& versus, const std::vector<std::string>& kernels);

// Judges every other plug-in by the time alone, with `options.versus` as its baseline.
Comparison judge_race(const Report& report, const GateOptions& options);

// The comparison that the options or the baselines ask for, if they ask for one.
std::optional<Comparison> apply_gate(const std::vector<Report>& baselines, const Report& report,
                                     const GateOptions& options);

}  // namespace fp8bench
