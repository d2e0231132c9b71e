// The tile of the Hopper grouped GEMM.
#pragma once

#include "kernels/formats.hpp"

namespace fp8bench {

inline constexpr int kGroupedTileRows = 192;            // 64 for each of three warpgroups
inline constexpr int kGroupedTileColumns = kBlockSize;  // so that a tile has one block scale of w

}  // namespace fp8bench
