// What can still be said of a wrong GEMM that no known fault gives.
#pragma once

#include <string>

#include "numerics/causes/excerpt.hpp"

namespace fp8bench {

// Fits a gain to each block of K, by least squares. Names the blocks whose gain is not 1, if they are few and
// account for nearly all of the error. Otherwise the text is empty.
std::string blocks_that_stand_out(const GemmExcerpt& excerpt);

}  // namespace fp8bench
