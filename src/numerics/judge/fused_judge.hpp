// Judges every byte and scale of a fused quantizer, by the arithmetic of fused_jobs.hpp.
#pragma once

#include <optional>
#include <vector>

#include "numerics/backend/fused_jobs.hpp"
#include "numerics/judge/quantize_judge.hpp"

namespace fp8bench {

struct OwnedFusedValues {
  std::vector<Memory> memory;
  FusedValues view;
};

OwnedFusedValues produce(Backend& backend, const FusedInputs& inputs);

struct FusedResult {
  ScaledMatrix quantized;
  std::optional<Matrix> residual_out;
};

// Every fusion that the claim allows, the likeliest first.
std::vector<Fusion> claimed_fusions(Producer producer, bool residual, const Claim& claim);

// For a result that is right only for `found`. Another rounding is as good, but another function is right
// only if the kernel was meant to compute it, so the verdict becomes undecided and names the flags that claim
// it.
void require_claim_of_function(Verdict& verdict, const Fusion& assumed, const Fusion& found);

// The result passes if it is right for a fusion that the claim allows, and the verdict says which. Of the
// inputs' own fusion, only `residual` counts. The match is never better than `bounded`.
Verdict judge_fused(Backend& backend, FusedInputs inputs, const FusedResult& result, const Claim& claim);

}  // namespace fp8bench
