// The cost model's constants as a list of numbers, and as the text of their header.
#pragma once

#include <array>
#include <bit>
#include <string>

#include "kernels/gemm/cost_constants.hpp"

namespace fp8bench {

// In the order of their declarations.
using ConstantList = std::array<double, sizeof(CostConstants) / sizeof(double)>;

inline ConstantList list_of(const CostConstants& constants) { return std::bit_cast<ConstantList>(constants); }
inline CostConstants constants_of(const ConstantList& list) { return std::bit_cast<CostConstants>(list); }

// To the three digits that a fit can tell.
CostConstants rounded(const CostConstants& constants);

// `header` with these values. Throws InputError unless it declares as many.
std::string with_constants(const std::string& header, const CostConstants& constants);

}  // namespace fp8bench
