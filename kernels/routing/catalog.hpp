// The routing kernels' answers to the questions of kernels/catalog.hpp and kernels/launch.hpp.
#pragma once

#include "kernels/launch.hpp"
#include "kernels/routing/problem.hpp"

namespace fp8bench {

Offer<QuantizeVariant> dispatch_offer(const DispatchProblem& problem, const DeviceLimits& device);
Offer<QuantizeVariant> combine_offer(const CombineProblem& problem);

Launch dispatch_launch(const DispatchProblem& problem, const DispatchBuffers& buffers,
                       const LaunchOptions& options);
Launch combine_launch(const CombineProblem& problem, const CombineBuffers& buffers,
                      const LaunchOptions& options);

// to[i] = from[indices[i]], or otherwise[i] where the index is negative.
struct PickedFloats {
  const float* from = nullptr;
  const std::int32_t* indices = nullptr;
  const float* otherwise = nullptr;
  float* to = nullptr;
  int64_t count = 0;
};

Launch pick_launch(const PickedFloats& floats, const LaunchOptions& options);

}  // namespace fp8bench
