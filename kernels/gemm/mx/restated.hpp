// The product that the Hopper kernels get, once a variant has restated its MXFP8 operands.
#pragma once

#include "kernels/catalog.hpp"
#include "kernels/gemm/mx/fold.hpp"
#include "kernels/gemm/mx/widen.hpp"

namespace fp8bench {

inline Product restated(const Product& problem, const GemmVariant& variant) {
  if (!variant.restates()) return problem;
  return variant.folds() ? folded(problem) : variant.mixes() ? mixed(problem) : widened(problem);
}

}  // namespace fp8bench
