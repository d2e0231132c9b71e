// A launch takes as long as the slowest of the SMs' work, memory and L2, plus what cannot overlap with them.
//
// The terms say what binds. Their constants were fitted together, on an H100, to rank the variants well:
// about 11,000 timings of about 500 problems with M from 1 to 4096. So no constant is a measurement by
// itself, and the estimates are off by about 15%. `--kernels 'fp8bench,fp8bench:*'` shows how good the
// ranking is.
#include "kernels/gemm/cost_model.hpp"

#include <cmath>
#include <initializer_list>
#include <numeric>

#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

constexpr double kCyclesPerUs = 1750;

// Like the largest, but more where others come close: limits that are nearly reached also cost time.
double soft_max(std::initializer_list<double> values, double sharpness) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, sharpness);
  return std::pow(sum, 1 / sharpness);
}

class Estimate {
 public:
  Estimate(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device,
           bool dependent_launch)
      : variant_(variant),
        problem_(problem),
        tile_(kTileShapes[variant.shape_index]),
        promotion_(promotion_of(problem)),
        schedule_(schedule_for(variant, problem, device, dependent_launch)),
        dependent_launch_(dependent_launch),
        splits_(variant.arithmetic.k_splits),
        tiles_(static_cast<double>(schedule_.order.count()) * variant.cluster_m * splits_),
        tiles_per_pair_(2 * tiles_ / device.sm_count),
        busy_sms_(std::min<double>(tiles_, device.sm_count)),
        busy_share_(busy_sms_ / device.sm_count),
        k_blocks_(static_cast<double>(ceil_div(problem.k_blocks(), splits_))),
        x_rows_(static_cast<double>(problem.m) / static_cast<double>(ceil_div(problem.m, tile_.m))),
        outputs_(static_cast<double>(std::min<int64_t>(tile_.m, problem.m) * tile_.n)) {}

  [[nodiscard]] double total_us() const {
    return soft_max({sm_us(), memory_us(), l2_us()}, 2.38) + start_us() + finish_us();
  }

 private:
  [[nodiscard]] bool rereads_w() const { return problem_.m > tile_.m; }

  // One K block of one tile.
  [[nodiscard]] double k_block_cycles() const {
    const bool promotes = promotion_ != Promotion::none;
    const int width = tile_.width();
    const int parts = promotes ? tile_.parts() : 1;
    const int scale_step = tile_.swapped() ? 8 : std::gcd(width, kBlockSize);
    const int scale_steps = promotion_ == Promotion::scaled ? width / scale_step : 0;
    const double tensor_core = tile_.m * tile_.n / 32.0 + 5.76 * scale_steps;
    const double shared_memory =
        1.05 * tile_.warpgroups() * (kWgmmaRows * parts + width) + 0.478 * (x_rows_ + tile_.n);
    // A warpgroup's own round trip, and the ring's. Blocks that share an SM hide each other's.
    const double warpgroup =
        2.0 * width + (promotes ? 139 * parts + 0.086 * width + 6.74 * scale_steps : 118);
    const double ring = 312.0 / schedule_.shared.stages;
    const int resident = tile_.swapped() ? std::min(schedule_.tiles_per_sm, kMaxBlocksPerSm) : 1;
    return soft_max({tensor_core, shared_memory, warpgroup / resident, ring / resident}, 6.09);
  }

  // What the tensor core waits for between two tiles.
  [[nodiscard]] double tile_change_cycles() const {
    if (tile_.swapped()) return 244 + 0.484 * outputs_;
    if (tile_.pingpong()) return 60;
    return (promotion_ == Promotion::none ? 927 : 810) + outputs_ / 44.1;
  }

  [[nodiscard]] double sm_us() const {
    return schedule_.tiles_per_sm * (k_blocks_ * k_block_cycles() + tile_change_cycles()) / kCyclesPerUs;
  }

  [[nodiscard]] double memory_us() const {
    const auto m = static_cast<double>(problem_.m), n = static_cast<double>(problem_.n);
    const double bytes = (m + n) * static_cast<double>(problem_.k) + m * n * bytes_of(problem_.out_type);
    // Reads are slower where some pairs of SMs have more tiles than others.
    const double imbalance = tiles_per_pair_ > 1 ? std::ceil(tiles_per_pair_) / tiles_per_pair_ - 1 : 0;
    const bool several_blocks = tile_.swapped() && schedule_.tiles_per_sm > 1;
    return bytes / 3.84e6 * (rereads_w() ? 1.258 : 1) * (several_blocks ? 1.12 : 1) *
           (1 + 0.278 * imbalance * imbalance);
  }

  [[nodiscard]] double l2_us() const {
    return tiles_ * k_blocks_ * kBlockSize * (x_rows_ + static_cast<double>(tile_.n) / variant_.cluster_m) /
           23.4e6;
  }

  [[nodiscard]] double start_us() const {
    const double launch = tile_.swapped() ? 1.08 : 0.8;
    const double previous_kernel = !dependent_launch_      ? (tile_.swapped() ? 1.52 : 1.33)
                                   : schedule_.leaves_room ? -0.493
                                                           : 0;
    // SMs that wait for the same weights hold each other up.
    const double crowding = rereads_w() ? 0.308 * busy_share_ * std::min(k_blocks_ / 64, 1.0) : 0;
    return launch + previous_kernel + crowding;
  }

  // The K splits' reduction, or the last tiles' way out, with nothing left to hide behind.
  [[nodiscard]] double finish_us() const {
    if (tile_.swapped()) return splits_ > 1 ? 1.4 + outputs_ / 16400 : 0;
    const double unused_outputs = tile_.m * tile_.n - outputs_;
    return outputs_ * (tile_.pingpong() ? 2 : 1) / 14.6 / kCyclesPerUs + busy_sms_ * outputs_ / 1.49e6 +
           unused_outputs / 25700;
  }

  const GemmVariant& variant_;
  const GemmProblem& problem_;
  TileShape tile_;
  Promotion promotion_;
  Schedule schedule_;
  bool dependent_launch_;
  int splits_;
  double tiles_;
  double tiles_per_pair_;  // of SMs
  double busy_sms_;
  double busy_share_;
  double k_blocks_;  // of a tile
  double x_rows_;    // in a tile, on average
  double outputs_;   // of a tile
};

}  // namespace

double estimated_time_us(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device,
                         bool dependent_launch) {
  return Estimate(variant, problem, device, dependent_launch).total_us();
}

}  // namespace fp8bench
