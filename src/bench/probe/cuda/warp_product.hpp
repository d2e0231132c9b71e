// A product by `mma.sync` and nothing else, whose sums stay in the tensor core.
#pragma once

#include "kernels/arithmetic.hpp"
#include "kernels/problems.hpp"

namespace fp8bench {

// Enqueues it on the default stream. x is e4m3 and the output fp32, all are dense, and all sizes are
// multiples of
// 32. Scales are not applied.
void multiply_by_warps(Instruction instruction, const Product& problem, const GemmBuffers& buffers);

}  // namespace fp8bench
