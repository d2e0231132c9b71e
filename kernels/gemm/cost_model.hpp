// Estimates how long a Hopper variant takes, so that the planner can rank them. It is the mean of the times
// alone and chained: a pick for the chain alone would lose behind an ordinary kernel.
#pragma once

#include "kernels/catalog.hpp"
#include "kernels/gemm/cost_constants.hpp"

namespace fp8bench {

double estimated_time_us(const GemmVariant& variant, const Product& problem, const DeviceLimits& device,
                         const CostConstants& constants = {});

}  // namespace fp8bench
