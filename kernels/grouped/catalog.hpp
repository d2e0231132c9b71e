// The grouped GEMM's answers to the questions of kernels/catalog.hpp and kernels/launch.hpp.
#pragma once

#include "kernels/fused/problem.hpp"
#include "kernels/grouped/problem.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

// What the Hopper kernels need for themselves.
inline constexpr std::size_t kGroupedWorkspaceBytes = sizeof(unsigned);

struct GroupedVariant {
  std::string name;
  Extent tile;
  int cluster = 1;      // blocks that share their loads: of x with tall tiles, and of w with wide ones
  bool staged = false;  // results leave through shared memory, while the next tile is multiplied
  GemmArithmetic arithmetic;
  std::size_t workspace_bytes = 0;

  [[nodiscard]] bool is_portable() const { return arithmetic.instruction != Instruction::native; }
};

std::vector<Offer<GroupedVariant>> grouped_offers(const GroupedProblem& problem, const DeviceLimits& device);

std::string grouped_refusal(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device);

// Unless `reads_w_early`, the previous kernel may write the counts, and w too.
Launch grouped_launch(const GroupedVariant& variant, const GroupedProblem& problem,
                      const GroupedBuffers& buffers, const LaunchOptions& options);

// Whether a product that gathers is expected to beat a copy of its rows and one that does not.
bool gathering_pays(const GroupedProblem& problem, const DeviceLimits& device);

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
