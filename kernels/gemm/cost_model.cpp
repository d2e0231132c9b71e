// A launch takes as long as the slowest of the SMs' work, memory and L2, plus what cannot overlap with them.
// Where that would need more power than the card has, the clock falls.
//
// The terms say what binds, and cost_constants.hpp weighs them. The estimates are off by about 10%.
// `--kernels 'fp8bench,fp8bench:*'` shows how good the ranking is.
#include "kernels/gemm/cost_model.hpp"

#include <algorithm>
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
  Estimate(const GemmVariant& variant, const Product& problem, const DeviceLimits& device,
           const CostConstants& constants)
      : fit_(constants),
        variant_(variant),
        problem_(problem),
        tile_(kTileShapes[variant.shape_index]),
        promotion_(promotion_of(problem)),
        schedule_(schedule_for(variant, problem, device)),
        memory_speed_(memory_speed(device)),
        splits_(variant.arithmetic.k_splits),
        tiles_(static_cast<double>(problem.x.batches * schedule_.order.count()) * variant.cluster_m *
               splits_),
        sms_(device.sm_count),
        usable_sms_(usable_sms(splits_, device)),
        busy_sms_(std::min(tiles_, sms_)),
        k_blocks_(static_cast<double>(ceil_div(problem.k_blocks(), splits_))),
        x_rows_(static_cast<double>(problem.m()) / static_cast<double>(ceil_div(problem.m(), tile_.m))),
        outputs_(static_cast<double>(std::min<int64_t>(tile_.m, problem.m()) * tile_.n)) {}

  [[nodiscard]] double total_us() const {
    constexpr double kCapSharpness = 8;
    const double free_us = start_us() + waves_us() + finish_us();
    return free_us * std::pow(soft_max({1, energy_us() / free_us}, kCapSharpness), fit_.throttling);
  }

 private:
  [[nodiscard]] int max_blocks_per_sm() const {
    return tile_.max_blocks_per_sm(promotion_, problem_.x.batches > 1);
  }
  // The bytes that memory moves for one element of the output.
  [[nodiscard]] int output_bytes() const {
    return bytes_of(problem_.out.type) + (problem_.adds ? bytes_of(c_of(problem_).type) : 0);
  }
  [[nodiscard]] bool rereads_w() const { return !schedule_.stream_w; }
  // How much faster than the H100's the memory is. The H200's 0.44 is the most that was raced.
  [[nodiscard]] double memory_lead() const { return std::clamp(memory_speed_ - 1, 0.0, 0.5); }
  [[nodiscard]] int resident() const { return std::min(schedule_.tiles_per_sm, max_blocks_per_sm()); }
  [[nodiscard]] bool promotes() const { return promotion_ != Promotion::none; }
  [[nodiscard]] int parts() const { return promotes() ? tile_.parts() : 1; }
  // Of 128 bytes, in each K block.
  [[nodiscard]] int rows_read_by_slab() const { return kWgmmaRows * parts() + tile_.width(); }
  [[nodiscard]] double rows_from_l2() const {
    return x_rows_ + static_cast<double>(tile_.n) / variant_.cluster_m;
  }

  // Of 64 rows, in the average tile. A warpgroup sits out a shared tile in which it has no rows.
  [[nodiscard]] double mean_slabs() const {
    if (tile_.teamwork != Teamwork::shared_tile) return tile_.warpgroups();
    return static_cast<double>(ceil_div(problem_.m(), kWgmmaRows)) /
           static_cast<double>(round_up(ceil_div(problem_.m(), tile_.m), variant_.cluster_m));
  }

  [[nodiscard]] double waves_us() const {
    const double change =
        tile_change_cycles() / (rereads_w() ? 1 : 1 + fit_.lead_hides_change * memory_lead());
    const double tile = (k_blocks_ * k_block_cycles() + change) / kCyclesPerUs;
    const double memory = memory_us(), l2 = l2_us();
    // For this many tiles on an SM, and this share of the data.
    const auto phase_us = [&](int tiles, double share) {
      return soft_max({tiles * tile, share * memory, share * l2}, fit_.launch_sharpness);
    };
    if (tile_.swapped()) return phase_us(schedule_.tiles_per_sm, 1);
    const int whole_waves = schedule_.tiles_per_sm - 1;
    const double share = whole_waves * sms_ / tiles_;
    return phase_us(whole_waves, share) + phase_us(1, 1 - share);
  }

  // One K block of one tile.
  [[nodiscard]] double k_block_cycles() const {
    const int width = tile_.width();
    const bool all_alike = schedule_.tiles_per_sm > 1 || !rereads_w();
    const double slabs = all_alike ? mean_slabs() : tile_.warpgroups();
    if (promotion_ == Promotion::mx) return mx_block_cycles(slabs);
    if (promotion_ == Promotion::mixed) return mixed_block_cycles(slabs);
    if (promotion_ == Promotion::grouped && !tile_.swapped()) return group_block_cycles(slabs);
    const int scale_step = tile_.swapped() ? 8 : std::gcd(width, kScaleBlock);
    const int scale_steps = promotion_ == Promotion::scaled ? width / scale_step : 0;
    const double tensor_core = 2 * slabs * width + fit_.tensor_core_per_scale_step * scale_steps;
    const auto rows_written = static_cast<double>(std::min<int64_t>(tile_.m, problem_.m()) + tile_.n);
    const double shared_memory =
        fit_.shared_per_row_read * slabs * rows_read_by_slab() + fit_.shared_per_row_written * rows_written;
    const double promotion =
        (fit_.promotion_per_part * parts() + fit_.promotion_per_scale_step * scale_steps) *
        (tile_.promotes_in_pairs(promotion_) ? fit_.promotion_share_in_pairs : 1);
    // A warpgroup's own round trip, and the ring's. Blocks that share an SM hide each other's.
    const double warpgroup = 2.0 * width + (promotes() ? promotion : fit_.fast_round_trip);
    const double ring =
        (rereads_w() ? fit_.rereading_round_trip : fit_.streaming_round_trip) / (schedule_.shared.stages - 1);
    return soft_max({tensor_core, shared_memory, warpgroup / resident(), ring / resident()},
                    fit_.block_sharpness);
  }

  // Each sum takes a multiplication and an FMA for each 32 of K, and issuing those is what binds.
  [[nodiscard]] double mx_block_cycles(double slabs) const {
    constexpr double kPerColumn = 7.5, kPerSlab = 250, kLoneWait = 130;
    const double warpgroup = kPerColumn * tile_.width() + kPerSlab;
    return std::max(slabs * warpgroup, (warpgroup + kLoneWait) / resident());
  }

  // Each sum takes a multiplication and an FMA, and each column's scale a load, which the tensor core hardly
  // hides.
  [[nodiscard]] double group_block_cycles(double slabs) const {
    constexpr double kPerColumn = 3.2, kPerSlab = 30;
    constexpr double kLonePerColumn = 4.5, kPairedPerColumn = 2.7, kLoneRoundTrip = 150;
    const double short_ring = schedule_.shared.stages < 4 ? 1.08 : 1;
    if (tile_.promotes_in_pairs(promotion_)) return kPairedPerColumn * tile_.width() + kLoneRoundTrip;
    return short_ring * std::max(slabs * (kPerColumn * tile_.width() + kPerSlab),
                                 kLonePerColumn * tile_.width() + kLoneRoundTrip);
  }

  // A slab's cost is mostly that of widening w in registers, until the tile is wide enough for the tensor
  // core to bind.
  [[nodiscard]] double mixed_block_cycles(double slabs) const {
    constexpr double kPerColumn = 1.9, kPerSlab = 480, kPerWideColumn = 5.8;
    constexpr double kLonePerColumn = 3.9, kLoneRoundTrip = 440;
    const double slab = std::max(kPerColumn * tile_.width() + kPerSlab, kPerWideColumn * tile_.width());
    return std::max(slabs * slab, (kLonePerColumn * tile_.width() + kLoneRoundTrip) / resident());
  }

  // What the tensor core waits for between two tiles.
  [[nodiscard]] double tile_change_cycles() const {
    if (tile_.swapped()) return 0;
    const double epilogue = tile_.pingpong() ? fit_.pingpong_change
                                             : (promotes() ? fit_.promoting_change : fit_.fast_change) +
                                                   outputs_ / fit_.changed_outputs_per_cycle;
    if (schedule_.tiles_per_sm == 1) return epilogue;
    // A general output is stored at once, and only a partner's main loop can hide that.
    constexpr double kStoredBytesPerCycle = 32;
    const double lone = tile_.warpgroups() == 1 ? fit_.lone_warpgroup_change : 0;
    if (!has_packed_output(problem_) && !tile_.pingpong())
      return epilogue + lone + outputs_ * std::max(bytes_of(problem_.out.type), 2) / kStoredBytesPerCycle;
    return epilogue + lone + (tile_.n % kStripColumns != 0 ? fit_.partial_strip_change : 0) +
           (tile_.holds_strips(promotion_) ? 0 : fit_.unheld_strips_change);
  }

  [[nodiscard]] double memory_us() const {
    const auto m = static_cast<double>(problem_.m()), n = static_cast<double>(problem_.n());
    const double bytes = static_cast<double>(problem_.x.batches) *
                         ((m + n) * static_cast<double>(problem_.k_bytes()) + m * n * output_bytes());
    // Reads are slower where some SMs, or pairs of them, have more tiles than others.
    const auto excess = [](double tiles) { return tiles > 1 ? std::ceil(tiles) / tiles - 1 : 0; };
    const double of_sms = tile_.swapped() ? excess(tiles_ / usable_sms_) : 0,
                 of_pairs = excess(2 * tiles_ / sms_);
    const double all_sms = bytes / (1e3 * fit_.memory_gbps * memory_speed_) *
                           (rereads_w() ? 1 + fit_.rereading_w : 1) * (1 + fit_.uneven_sms * of_sms) *
                           (1 + fit_.uneven_pairs * of_pairs * of_pairs) *
                           (1 + fit_.lead_needs_sms * memory_lead() * (1 - busy_sms_ / sms_));
    const double busiest_sm = schedule_.tiles_per_sm * k_blocks_ * kTileK * tile_.n / (1e3 * fit_.sm_gbps);
    return soft_max({all_sms, busiest_sm}, 4);
  }

  [[nodiscard]] double l2_us() const {
    return tiles_ * k_blocks_ * kTileK * rows_from_l2() /
           (1e3 * (splits_ > 1 || (tile_.swapped() && rereads_w()) ? fit_.split_l2_gbps : fit_.l2_gbps));
  }

  // The time in which the card's power would cover the launch.
  [[nodiscard]] double energy_us() const {
    const double per_cycle =
        fit_.energy_per_tensor_cycle + (promotes() ? fit_.promotion_energy_per_tensor_cycle : 0);
    const double shared_rows = mean_slabs() * rows_read_by_slab() + x_rows_ + tile_.n;
    const double k_block = per_cycle * 2 * mean_slabs() * tile_.width() +
                           fit_.energy_per_shared_row * shared_rows + fit_.energy_per_l2_row * rows_from_l2();
    return tiles_ * k_blocks_ * k_block / sms_ / kCyclesPerUs;
  }

  [[nodiscard]] double start_us() const {
    // Low-latency blocks that find no room on their SM start from nothing when another ends.
    const int further_blocks = schedule_.tiles_per_sm - 1,
              further_rounds = further_blocks / max_blocks_per_sm();
    const double launch = tile_.swapped() ? fit_.swapped_start + fit_.further_block_start * further_blocks +
                                                fit_.further_round_start * further_rounds
                                          : fit_.persistent_start;
    // SMs that wait for the same weights hold each other up.
    const double crowding =
        fit_.rereading_start + fit_.crowding * busy_sms_ / sms_ * std::min(k_blocks_ / 64, 1.0);
    constexpr double kMxScalesUs = 1.5;  // an estimate, over the same tile with row scales
    return launch + (promotion_ == Promotion::mx ? kMxScalesUs : 0) +
           (variant_.cluster_m > 1 ? fit_.multicast_start : 0) + (rereads_w() ? crowding : 0);
  }

  // The K splits' reduction and the last tiles' way out, with nothing left to hide behind.
  [[nodiscard]] double finish_us() const {
    const double reduction = splits_ > 1 ? outputs_ / fit_.reduced_outputs_per_us : 0;
    const double unused_outputs = tile_.m * tile_.n - outputs_;
    constexpr double kByElementUs = 0.5;  // for each 32 tokens of a swapped tile
    const double by_element = tile_.swapped() && !has_packed_output(problem_)
                                  ? kByElementUs * std::ceil(x_rows_ / 32 / splits_)
                                  : 0;
    return reduction + by_element +
           outputs_ * (tile_.pingpong() ? 2 : 1) / fit_.sm_outputs_per_cycle / kCyclesPerUs +
           busy_sms_ * outputs_ / splits_ / (1e3 * fit_.gpu_outputs_per_ns) +
           unused_outputs / fit_.unused_outputs_per_us;
  }

  const CostConstants& fit_;
  const GemmVariant& variant_;
  const Product& problem_;
  TileShape tile_;
  Promotion promotion_;
  Schedule schedule_;
  double memory_speed_;
  int splits_;
  double tiles_;
  double sms_;
  double usable_sms_;
  double busy_sms_;
  double k_blocks_;  // of a tile
  double x_rows_;    // in a tile, on average
  double outputs_;   // of a tile
};

}  // namespace

double estimated_time_us(const GemmVariant& variant, const Product& problem, const DeviceLimits& device,
                         const CostConstants& constants) {
  return Estimate(variant, problem, device, constants).total_us();
}

}  // namespace fp8bench
