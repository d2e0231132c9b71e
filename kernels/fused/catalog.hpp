// The fused quantizers' answers to the questions of kernels/catalog.hpp and kernels/launch.hpp.
#pragma once

#include "kernels/fused/problem.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

std::vector<Offer<QuantizeVariant>> fused_offers(const FusedProblem& problem, const DeviceLimits& device);

Launch fused_launch(const QuantizeVariant& variant, const FusedProblem& problem, const FusedBuffers& buffers,
                    const LaunchOptions& options);

}  // namespace fp8bench
