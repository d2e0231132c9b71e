#include "kernels/gemm/cost_model.hpp"

#include <cmath>

#include "kernels/gemm/schedule.hpp"

namespace fp8bench {

double estimated_time_us(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const int splits = variant.arithmetic.k_splits;
  const auto blocks = static_cast<double>(round_up(ceil_div(problem.m, tile.m), variant.cluster_m) *
                                          ceil_div(problem.n, tile.n) * splits);
  const double waves = std::ceil(blocks / device.sm_count);
  const double step_cycles = std::max({tile.m * tile.n / 32.0, 1.8 * (tile.m + tile.n), 200.0});
  const double tile_cycles = static_cast<double>(ceil_div(problem.k_blocks(), splits)) * step_cycles +
                             (tile.pingpong() ? 300 : 1200);
  const double math_us = waves * tile_cycles / 1700 + (splits > 1 || tile.pingpong() ? 0.6 : 0);
  const double memory_us = static_cast<double>(problem.k) * static_cast<double>(problem.m + problem.n) / 3e6;
  return std::hypot(math_us, memory_us);
}

}  // namespace fp8bench
