// A launch takes as long as the slowest of the SMs' work, memory and L2, plus what cannot overlap with them.
//
// The terms say what binds, and cost_constants.hpp weighs them. The estimates are off by about 10%.
// `--kernels 'fp8bench,fp8bench:*'` shows how good the ranking is.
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
           const CostConstants& constants)
      : fit_(constants),
        variant_(variant),
        problem_(problem),
        tile_(kTileShapes[variant.shape_index]),
        promotion_(promotion_of(problem)),
        schedule_(schedule_for(variant, problem, device)),
        memory_speed_(device.peak_memory_gbps > 0 ? device.peak_memory_gbps / DeviceLimits{}.peak_memory_gbps
                                                  : 1),
        splits_(variant.arithmetic.k_splits),
        tiles_(static_cast<double>(schedule_.order.count()) * variant.cluster_m * splits_),
        tiles_per_pair_(2 * tiles_ / device.sm_count),
        busy_sms_(std::min<double>(tiles_, device.sm_count)),
        busy_share_(busy_sms_ / device.sm_count),
        k_blocks_(static_cast<double>(ceil_div(problem.k_blocks(), splits_))),
        x_rows_(static_cast<double>(problem.m) / static_cast<double>(ceil_div(problem.m, tile_.m))),
        outputs_(static_cast<double>(std::min<int64_t>(tile_.m, problem.m) * tile_.n)) {}

  [[nodiscard]] double total_us() const {
    const double tile = (k_blocks_ * k_block_cycles() + tile_change_cycles()) / kCyclesPerUs;
    const double memory = memory_us(), l2 = l2_us();
    // For this many tiles on an SM, and this share of the data.
    const auto phase_us = [&](int tiles, double share) {
      return soft_max({tiles * tile, share * memory, share * l2}, fit_.launch_sharpness);
    };
    const double evenly = phase_us(schedule_.tiles_per_sm, 1);
    const int whole_waves = tile_.swapped() ? 0 : schedule_.tiles_per_sm - 1;
    const double share = whole_waves * busy_sms_ / tiles_;
    const double last_wave =
        whole_waves > 0 ? phase_us(whole_waves, share) + phase_us(1, 1 - share) - evenly : 0;
    return start_us() + evenly + fit_.last_wave * last_wave + finish_us();
  }

 private:
  [[nodiscard]] bool rereads_w() const { return !schedule_.stream_w; }

  // One K block of one tile.
  [[nodiscard]] double k_block_cycles() const {
    const bool promotes = promotion_ != Promotion::none;
    const int width = tile_.width();
    const int parts = promotes ? tile_.parts() : 1;
    const int scale_step = tile_.swapped() ? 8 : std::gcd(width, kBlockSize);
    const int scale_steps = promotion_ == Promotion::scaled ? width / scale_step : 0;
    const double tensor_core = tile_.m * tile_.n / 32.0 + fit_.tensor_core_per_scale_step * scale_steps;
    const double shared_memory =
        fit_.shared_per_row_read * tile_.warpgroups() * (kWgmmaRows * parts + width) +
        fit_.shared_per_row_written * (x_rows_ + tile_.n);
    const double promotion = (fit_.promotion_per_part * parts + fit_.promotion_per_scale_step * scale_steps) *
                             (tile_.promotes_in_pairs() ? fit_.promotion_share_in_pairs : 1);
    // A warpgroup's own round trip, and the ring's. Blocks that share an SM hide each other's.
    const double warpgroup = 2.0 * width + (promotes ? promotion : fit_.fast_round_trip);
    const double ring =
        (rereads_w() ? fit_.rereading_round_trip : fit_.streaming_round_trip) / (schedule_.shared.stages - 1);
    const int resident = std::min(schedule_.tiles_per_sm, tile_.max_blocks_per_sm());
    return soft_max({tensor_core, shared_memory, warpgroup / resident, ring / resident},
                    fit_.block_sharpness);
  }

  // What the tensor core waits for between two tiles.
  [[nodiscard]] double tile_change_cycles() const {
    if (tile_.swapped()) return 0;
    if (tile_.pingpong()) return fit_.pingpong_change;
    return (promotion_ == Promotion::none ? fit_.fast_change : fit_.promoting_change) +
           outputs_ / fit_.changed_outputs_per_cycle;
  }

  [[nodiscard]] double memory_us() const {
    const auto m = static_cast<double>(problem_.m), n = static_cast<double>(problem_.n);
    const double bytes = (m + n) * static_cast<double>(problem_.k) + m * n * bytes_of(problem_.out_type);
    // Reads are slower where some pairs of SMs have more tiles than others.
    const double imbalance = tiles_per_pair_ > 1 ? std::ceil(tiles_per_pair_) / tiles_per_pair_ - 1 : 0;
    const bool several_blocks = tile_.swapped() && schedule_.tiles_per_sm > 1;
    const double bytes_per_us = 1e3 * fit_.memory_gbps * memory_speed_;
    return bytes / bytes_per_us * (rereads_w() ? 1 + fit_.rereading_w : 1) *
           (several_blocks ? 1 + fit_.sharing_an_sm : 1) * (1 + fit_.imbalance * imbalance * imbalance);
  }

  [[nodiscard]] double l2_us() const {
    return tiles_ * k_blocks_ * kBlockSize * (x_rows_ + static_cast<double>(tile_.n) / variant_.cluster_m) /
           (1e3 * (splits_ > 1 ? fit_.split_l2_gbps : fit_.l2_gbps));
  }

  [[nodiscard]] double start_us() const {
    const double launch = tile_.swapped() ? fit_.swapped_start : fit_.persistent_start;
    // SMs that wait for the same weights hold each other up.
    const double crowding =
        fit_.rereading_start + fit_.crowding * busy_share_ * std::min(k_blocks_ / 64, 1.0);
    return launch + (variant_.cluster_m > 1 ? fit_.multicast_start : 0) + (rereads_w() ? crowding : 0);
  }

  // The K splits' reduction and the last tiles' way out, with nothing left to hide behind.
  [[nodiscard]] double finish_us() const {
    const double reduction = splits_ > 1 ? fit_.reduction_us + outputs_ / fit_.reduced_outputs_per_us : 0;
    const double unused_outputs = tile_.m * tile_.n - outputs_;
    return reduction + outputs_ * (tile_.pingpong() ? 2 : 1) / fit_.sm_outputs_per_cycle / kCyclesPerUs +
           busy_sms_ * outputs_ / splits_ / (1e3 * fit_.gpu_outputs_per_ns) +
           unused_outputs / fit_.unused_outputs_per_us;
  }

  const CostConstants& fit_;
  const GemmVariant& variant_;
  const GemmProblem& problem_;
  TileShape tile_;
  Promotion promotion_;
  Schedule schedule_;
  double memory_speed_;  // over the H100's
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
                         const CostConstants& constants) {
  return Estimate(variant, problem, device, constants).total_us();
}

}  // namespace fp8bench
