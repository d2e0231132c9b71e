// Makes a run measure as its baselines did, so that only the code under test differs.
#pragma once

#include <string>
#include <vector>

#include "bench/runner/runner.hpp"
#include "config/plan.hpp"

namespace fp8bench {

// Takes `cublaslt_search` and `steady` from the first timed baseline, unless they were given. Returns a note
// for the user where that changes either.
std::string adopt_timing(Plan& plan, const std::vector<Report>& baselines);

// From the first baseline that has an undisturbed time of each case, by the same method as `current`.
std::map<std::string, Pins> pins_in(const std::vector<Report>& baselines, const Report& current);

}  // namespace fp8bench
