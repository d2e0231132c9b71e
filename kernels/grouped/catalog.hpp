// The grouped GEMM's answers to the questions of kernels/catalog.hpp and kernels/launch.hpp.
#pragma once

#include "kernels/grouped/problem.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

struct GroupedVariant {
  std::string name;
  int cluster = 1;  // tiles, side by side, whose blocks share their loads of x
  GemmArithmetic arithmetic;
  std::size_t workspace_bytes = 0;
};

std::vector<Offer<GroupedVariant>> grouped_offers(const GroupedProblem& problem, const DeviceLimits& device);

std::string grouped_refusal(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device);

// It reads nothing before the previous kernel has ended, so that one may write the counts, and w too.
Launch grouped_launch(const GroupedVariant& variant, const GroupedProblem& problem,
                      const GroupedBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench
