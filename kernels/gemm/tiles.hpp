// The tile shapes that the Hopper kernels are compiled for, and what follows from a shape.
#pragma once

#include <array>

#include "kernels/catalog.hpp"

namespace fp8bench {

// How sums leave the tensor core. Each has its own main loop.
enum class Promotion : std::uint8_t {
  none,
  plain,
  scaled,
  grouped,  // as `scaled`, but each row of w has scales of its own
  mx,
  mixed,  // as `none`, but x is bf16, and w is MXFP8 that becomes bf16 on its way to the tensor core
};

constexpr Promotion promotion_of(const Product& problem) {
  if (problem.block_scaled() && !problem.is_fp8()) return Promotion::mixed;
  if (problem.is_mx()) return Promotion::mx;
  if (problem.block_scaled()) return problem.w.scaling.is_group() ? Promotion::grouped : Promotion::scaled;
  return problem.accumulate == Accumulate::fast ? Promotion::none : Promotion::plain;
}

// Its rows start and end at multiples of 16 bytes.
constexpr bool is_in_vectors(const Operand& out) {
  return out.aligned && (out.columns | out.strides.row) * bytes_of(out.type) % 16 == 0;
}

// The kernels are fastest for such an output of 16 bits, without a `c`.
constexpr bool has_packed_output(const Product& problem) {
  return bytes_of(problem.out.type) == 2 && !problem.adds && is_in_vectors(problem.out);
}

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kWgmmaRows = 64;
inline constexpr int kMaxKSplits = 8;  // the largest cluster that every Hopper GPU takes

// How a block's math warpgroups divide its work.
enum class Teamwork : std::uint8_t {
  shared_tile,  // each takes 64 rows of x in the same tile
  pingpong,     // each takes every second tile whole
  swapped,      // each takes 64 rows of w, and the tokens go on the side of `wgmma` that can be narrow
};

struct TileShape {
  Teamwork teamwork;
  int m;
  int n;
  int e5m2_operands = 0;  // the most that it is compiled for

  [[nodiscard]] constexpr bool swapped() const { return teamwork == Teamwork::swapped; }
  [[nodiscard]] constexpr bool pingpong() const { return teamwork == Teamwork::pingpong; }
  [[nodiscard]] constexpr GemmKernel kernel() const {
    return swapped() ? GemmKernel::low_latency : GemmKernel::persistent;
  }
  [[nodiscard]] constexpr int warpgroups() const { return (swapped() ? n : m) / kWgmmaRows; }
  [[nodiscard]] constexpr int width() const { return swapped() ? m : n; }
  [[nodiscard]] constexpr int math_threads() const { return warpgroups() * kWarpgroupThreads; }
  // While one warpgroup promotes, the other has the tensor core. One that has no partner keeps two K blocks
  // in flight instead, if it has the registers.
  [[nodiscard]] constexpr bool promotes_in_pairs(Promotion promotion) const {
    const bool has_room =
        !swapped() || m <= 64 || (promotion == Promotion::plain && max_blocks_per_sm(promotion) == 1);
    return warpgroups() == 1 && has_room;
  }
  // The widest tiles leave registers for the tensor core's sums of only half their columns at a time.
  [[nodiscard]] constexpr int parts() const { return width() > 192 ? 2 : 1; }
  // Whether the main loop leaves registers for some of the last tile's output, until it can be sent.
  [[nodiscard]] constexpr bool holds_strips(Promotion promotion) const {
    const bool has_many_scales = promotion == Promotion::mx || promotion == Promotion::grouped;
    return promotion == Promotion::none || n <= (has_many_scales ? 64 : 224);
  }
  [[nodiscard]] constexpr bool takes_groups() const {
    if (swapped()) return n == 64 && m <= 64;
    return !pingpong() && (m == 64 ? n <= 96 && n % 32 == 0 : n >= 64 && n <= 192 && n != 80 && n != 144);
  }
  // MXFP8's main loop keeps two parts beside the sums.
  [[nodiscard]] constexpr bool takes_mx() const {
    return swapped() || (!pingpong() && (m == 64 ? n == 64 || n == 96 : n <= 112 && n != 80));
  }
  // It is also compiled for bf16, which MXFP8 is widened to where there are many rows.
  [[nodiscard]] constexpr bool takes_bf16() const { return m == 128 && n >= 128 && n % 32 == 0; }
  // Between few and many rows, MXFP8's x is widened first and its w in registers.
  [[nodiscard]] constexpr bool takes_mixed() const { return swapped() && m >= 32; }
  [[nodiscard]] constexpr bool mixed_only() const { return swapped() && n > kWgmmaRows; }
  // No registers are left for promotion.
  [[nodiscard]] constexpr bool fast_only() const { return pingpong(); }
  // Nor for writing any output but a packed one.
  [[nodiscard]] constexpr bool packed_only() const { return pingpong() && n > 176; }
  // Small matrices come in batches. The grouped kernel serves those with more rows.
  [[nodiscard]] constexpr bool takes_batches() const { return m <= 64 && (n == 64 || n == 128); }
  // Narrower tiles move too little through L2 for a multicast to pay.
  [[nodiscard]] constexpr bool multicasts() const { return m * n >= 128 * 176; }
  // A wide tile's inbox would leave too few stages for more.
  [[nodiscard]] constexpr int max_k_splits() const { return !swapped() ? 1 : m > 64 ? 4 : kMaxKSplits; }
  // By their registers. Batches of short K have many blocks, which gain more from all being resident than
  // from two K blocks in flight.
  [[nodiscard]] constexpr bool crowds(bool batched) const { return batched && swapped() && m <= 16; }
  [[nodiscard]] constexpr int max_blocks_per_sm(Promotion promotion, bool batched = false) const {
    if (promotion == Promotion::mx) return !swapped() || m > (batched ? 32 : 64) ? 1 : m > 32 ? 2 : 3;
    if (promotion == Promotion::grouped && swapped()) return m > 16 ? 2 : 3;
    if (promotion == Promotion::mixed) return mixed_only() || m > 64 ? 1 : 2;
    if (crowds(batched)) return 8;
    return !swapped() || m > 96 ? 1 : m > 32 ? 2 : 4;
  }
  // Two loader warps; or a whole warpgroup for them, where the math warps need to inherit its registers.
  // MXFP8's scales take two more.
  [[nodiscard]] constexpr bool moves_registers() const { return !swapped() && warpgroups() == 2; }
  [[nodiscard]] constexpr int threads(Promotion promotion) const {
    return math_threads() + (moves_registers() || promotion == Promotion::mx ? kWarpgroupThreads : 64);
  }
};

// clang-format off
inline constexpr std::array kTileShapes{
    TileShape{Teamwork::shared_tile, 64, 32, 1},
    TileShape{Teamwork::shared_tile, 64, 48},
    TileShape{Teamwork::shared_tile, 64, 64, 1},
    TileShape{Teamwork::shared_tile, 64, 96, 1},
    TileShape{Teamwork::shared_tile, 64, 112},
    TileShape{Teamwork::shared_tile, 64, 128, 1},
    TileShape{Teamwork::shared_tile, 128, 32},
    TileShape{Teamwork::shared_tile, 128, 48},
    TileShape{Teamwork::shared_tile, 128, 64, 1},
    TileShape{Teamwork::shared_tile, 128, 80},
    TileShape{Teamwork::shared_tile, 128, 96, 1},
    TileShape{Teamwork::shared_tile, 128, 112, 1},
    TileShape{Teamwork::shared_tile, 128, 128, 2},
    TileShape{Teamwork::shared_tile, 128, 144},
    TileShape{Teamwork::shared_tile, 128, 160, 1},
    TileShape{Teamwork::shared_tile, 128, 176, 1},
    TileShape{Teamwork::shared_tile, 128, 192, 1},
    TileShape{Teamwork::shared_tile, 128, 224, 1},
    TileShape{Teamwork::shared_tile, 128, 240},
    TileShape{Teamwork::shared_tile, 128, 256, 1},
    TileShape{Teamwork::pingpong, 128, 112},
    TileShape{Teamwork::pingpong, 128, 128, 1},
    TileShape{Teamwork::pingpong, 128, 144},
    TileShape{Teamwork::pingpong, 128, 160, 1},
    TileShape{Teamwork::pingpong, 128, 176, 1},
    TileShape{Teamwork::pingpong, 128, 192, 1},
    TileShape{Teamwork::swapped, 16, 64, 2},
    TileShape{Teamwork::swapped, 32, 64, 1},
    TileShape{Teamwork::swapped, 64, 64, 1},
    TileShape{Teamwork::swapped, 96, 64},
    TileShape{Teamwork::swapped, 128, 64, 1},
    TileShape{Teamwork::swapped, 64, 128},
    TileShape{Teamwork::swapped, 128, 128},
    TileShape{Teamwork::swapped, 192, 128},
};
// clang-format on

}  // namespace fp8bench
