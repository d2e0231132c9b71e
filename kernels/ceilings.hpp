// Loads that do nothing but use one unit of the GPU, to measure what it can give.
#pragma once

#include <cstddef>

#include "kernels/launch.hpp"

namespace fp8bench {

// Back-to-back FP8 `wgmma` on random operands in shared memory (sm_90 only). Sets `flop` to one launch's
// work.
Launch tensor_core_load(const LaunchOptions& options, double& flop);

// Reads `bytes` (a multiple of 16) at `data`, which no kernel before it in the stream writes.
Launch memory_read(const void* data, std::size_t bytes, const LaunchOptions& options);

}  // namespace fp8bench
