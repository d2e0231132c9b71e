// Moves bytes between unaligned rows and aligned vectors.
#pragma once

#include <cstdint>

namespace fp8bench {

// The 16 bytes that begin `shift` bytes into `low`, where `high` follows that. The shift is below 16.
__device__ inline uint4 shifted(uint4 low, uint4 high, unsigned shift) {
  std::uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int step = 2; step > 0; step /= 2) {
#pragma unroll
    for (int i = 0; i + step < 8; ++i) words[i] = (shift & 4 * step) != 0 ? words[i + step] : words[i];
  }
  const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * shift); };
  return {word(0), word(1), word(2), word(3)};
}

}  // namespace fp8bench
