// cuBLASLt has no grouped GEMM on Hopper, so it is called once for each expert, with the counts known on the
// host.
#pragma once

#include "bench/contenders/cublaslt/library.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {

inline constexpr const char* kOnlyGemms = "only the layer's two GEMMs are timed, each on an input of its own";

// Adds a tensor with each expert's scales as the library wants them, and room for the rows that it pads.
void make_room_for_experts(const GemmStep& step, Pipeline& pipeline);

// Each expert gets the heuristic's first candidate for its own number of rows.
StepOffer per_expert_offer(const GemmStep& step, const Tensors& example, const LaunchOptions& options,
                           CublasLt& library);

}  // namespace fp8bench
