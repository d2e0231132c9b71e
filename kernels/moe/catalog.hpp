// A whole expert layer in one launch, for few tokens: its answers to the questions of kernels/catalog.hpp and
// kernels/launch.hpp.
#pragma once

#include "kernels/fused/problem.hpp"
#include "kernels/launch.hpp"
#include "kernels/routing/problem.hpp"

namespace fp8bench {

// It computes these steps, and writes the results of all but the first. With block scales it quantizes the
// tokens itself. With others, the previous kernel may write their FP8 values and scales, and nothing else.
struct MoeProblem {
  DispatchProblem dispatch;
  GroupedProblem gate_up;
  FusedProblem swiglu;
  GroupedProblem down;
  CombineProblem combine;
};

struct MoeBuffers {
  QuantizeBuffers tokens;
  GemmBuffers gate_up;  // whose x and its scales are not used
  FusedBuffers swiglu;
  GemmBuffers down;
  CombineBuffers combine;     // with `ids` and `weights`, and without `places`
  void* workspace = nullptr;  // zeroed once before the first launch
};

struct MoeVariant {
  std::string name;
  GemmArithmetic gate_up;
  GemmArithmetic down;
  std::size_t workspace_bytes = 0;
};

Offer<MoeVariant> moe_offer(const MoeProblem& problem, const DeviceLimits& device);

// Whether that is expected to beat a launch for each step.
bool one_launch_pays(const MoeProblem& problem);

Launch moe_launch(const MoeProblem& problem, const MoeBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench
