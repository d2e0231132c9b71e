// What reading a stored product takes, be it one GEMM or a grouped one.
#pragma once

#include <utility>

#include "dump/reader.hpp"
#include "dump/scale_readings.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {

inline bool has_expert_weights(const DumpReader& dump) { return dump.rank("w") == 3; }

// Of x and of w.
std::pair<std::optional<Granularity>, std::optional<Granularity>> claimed_granularities(const Claims& claims);

// Throws InputError for what no GEMM takes.
ScaleOptions product_scale_options(const Tensor& values, std::optional<Granularity> claimed, bool transposed);

// Indices into the two. Where the shapes allow a pairing that kernels offer, there is no other. Throws
// InputError where none can have the claimed accumulation.
std::vector<std::pair<std::size_t, std::size_t>> likely_pairings(const Granularities& xs,
                                                                 const Granularities& ws,
                                                                 std::optional<Accumulate> claimed);

// All but the judge and the notes.
Reading product_reading(const GemmInputs& inputs, const Matrix& out, const Claims& claims);

GemmClaim product_claim(const Claims& claims);

}  // namespace fp8bench
