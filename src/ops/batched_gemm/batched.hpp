// out[b] = x[b] * w[b]^T for each of several equal batches, as latent attention multiplies its heads.
#pragma once

#include "ops/gemm/gemm.hpp"

namespace fp8bench {

// The tensors "x", "w", their scales and "out", and the one step.
Pipeline batched_pipeline(const Case& spec);

std::vector<Reading> read_batched(DumpReader& dump, const Claim& claim);

}  // namespace fp8bench
