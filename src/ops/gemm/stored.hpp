// What reading a stored product takes, whatever its kind.
#pragma once

#include <utility>

#include "ops/reading.hpp"

namespace fp8bench {

// Of x and of w.
std::pair<std::optional<Granularity>, std::optional<Granularity>> claimed_granularities(const Claim& claim);

// Reads the FP8 tensor `name` with NAME_scale, as read_scales() does. Throws InputError for what no GEMM
// takes.
std::vector<ScaleReadings> read_factor(DumpReader& dump, const std::string& name,
                                       std::optional<Granularity> claimed, const Claim& claim,
                                       bool transposed = false, const std::string& leading = "");

// In a product, groups of 32 are `mx` whatever the type of their scales.
inline Granularity factor_granularity(const Operand& operand) {
  return granularity_of(operand.scaling, Element::e8m0);
}

// Of weights with E leading. Throws InputError for too few or too many.
int count_experts(const Tensor& w);

// Whether a w of three dimensions has K before N. Throws InputError if it fits x in neither order.
bool has_k_first(const Tensor& x, const Tensor& w, const Claim& claim, std::string_view leading_size);

// A reading for each likely pair of x and w, with those and "out" bound, but with no step. Where the shapes
// allow a pair that kernels offer, there is no other. Throws InputError where none can have the claimed
// accumulation.
std::vector<Reading> product_readings(const ScaleReadings& xs, const ScaleReadings& ws, const Matrix& out,
                                      const Claim& claim);

}  // namespace fp8bench
