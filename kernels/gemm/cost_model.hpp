// Estimates how long a Hopper variant takes, so that the planner can rank them.
#pragma once

#include "kernels/catalog.hpp"
#include "kernels/gemm/cost_constants.hpp"

namespace fp8bench {

double estimated_time_us(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device,
                         bool dependent_launch, const CostConstants& constants = {});

}  // namespace fp8bench
