// cuBLASLt on the experts' rows, whose counts it is told on the host.
#pragma once

#include "bench/contenders/cublaslt/library.hpp"
#include "bench/runner/contender.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {

inline constexpr const char* kOnlyGemms = "only the layer's two GEMMs are timed, each on an input of its own";

// Adds a tensor with each expert's scales as the library wants them, and room for the rows that it pads.
void make_room_for_experts(const GemmStep& step, Pipeline& pipeline);

// The library's grouped GEMM where it has one that is right. Otherwise it is called once for each expert,
// which gets the heuristic's first candidate for its own number of rows.
StepOffer experts_offer(const GemmStep& step, const OfferRequest& request, CublasLt& library);

}  // namespace fp8bench
