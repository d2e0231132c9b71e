// Judges every byte and scale of a fused quantizer, by the arithmetic of fused_jobs.hpp.
#pragma once

#include <optional>
#include <vector>

#include "numerics/backend/fused_jobs.hpp"
#include "numerics/judge/fused_ways.hpp"
#include "numerics/judge/quantize_judge.hpp"

namespace fp8bench {

struct OwnedFusedValues {
  std::vector<Memory> memory;
  FusedValues view;
};

// With `columns`, only those.
OwnedFusedValues produce(Backend& backend, const FusedInputs& inputs,
                         const std::optional<Lattice>& columns = {});

struct FusedResult {
  ScaledMatrix quantized;
  std::optional<Matrix> residual_out;
};

// The result passes if it is right in a way that the claim allows, and the verdict says which. Of the inputs'
// own fusion, only what tensors can show counts. The match is never better than `bounded`.
Verdict judge_fused(Backend& backend, FusedInputs inputs, const FusedResult& result, const Claim& claim);

}  // namespace fp8bench
