// The tiles of the Hopper grouped GEMM.
#pragma once

#include "kernels/operand.hpp"

namespace fp8bench {

// The copy engine fetches w in boxes of this many rows, so that a box has one block scale.
inline constexpr int kBoxColumns = kScaleBlock;

// A warpgroup takes 64 rows. The wide tile is two boxes of w, which need not lie side by side.
inline constexpr Extent kTallTile{192, kBoxColumns};
inline constexpr Extent kWideTile{128, 2 * kBoxColumns};

}  // namespace fp8bench
