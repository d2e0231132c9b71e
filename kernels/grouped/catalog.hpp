// The grouped GEMM's answers to the questions of kernels/catalog.hpp and kernels/launch.hpp.
#pragma once

#include "kernels/fused/problem.hpp"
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

// Unless `reads_w_early`, the previous kernel may write the counts, and w too.
Launch grouped_launch(const GroupedVariant& variant, const GroupedProblem& problem,
                      const GroupedBuffers& buffers, const LaunchOptions& options);

// The same product, with the SwiGLU that follows it in its epilogue. `out` and the SwiGLU's input are not
// used.
struct GatedProblem {
  GroupedProblem product;
  FusedProblem swiglu;
};

Offer<GroupedVariant> gated_offer(const GatedProblem& problem, const DeviceLimits& device);

// Whether that is expected to beat the two launches.
bool gating_pays(const GatedProblem& problem, const DeviceLimits& device);

Launch gated_launch(const GatedProblem& problem, const GroupedBuffers& product, const FusedBuffers& swiglu,
                    const LaunchOptions& options);

}  // namespace fp8bench
