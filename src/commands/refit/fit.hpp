// Fits the cost model's constants to races, and says how well a planner with them picks.
#pragma once

#include <vector>

#include "commands/refit/races.hpp"
#include "kernels/gemm/cost_constants.hpp"

namespace fp8bench {

// The time of the variant that the planner picks among those that raced, over the fastest's.
double pick_over_best(const Race& race, const CostConstants& constants);

// The same races and start give the same constants. Those that no race bears on stay as they are.
CostConstants fit_constants(const std::vector<Race>& races, const CostConstants& start);

// pick_over_best() for each race, under a fit that saw no race with its N and K. Throws InputError if all
// have the same.
std::vector<double> held_out_picks(const std::vector<Race>& races, const CostConstants& start);

}  // namespace fp8bench
