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

// Of weights with E leading. Throws InputError for too few or too many.
int count_experts(const Tensor& w);

// The readings of each expert's part, or with no `experts` of the whole. All parts have the same ones.
std::vector<Granularities> read_parts(const Tensor& values, const Tensor& scales, int experts,
                                      std::optional<Granularity> claimed, bool transposed,
                                      const Claims& claims);

// Indices into the two. Where the shapes allow a pairing that kernels offer, there is no other. Throws
// InputError where none can have the claimed accumulation.
std::vector<std::pair<std::size_t, std::size_t>> likely_pairings(const Granularities& xs,
                                                                 const Granularities& ws,
                                                                 std::optional<Accumulate> claimed);

// All but the judge and the notes.
Reading product_reading(const GemmInputs& inputs, const Matrix& out, const Claims& claims);

GemmClaim product_claim(const Claims& claims);

}  // namespace fp8bench
