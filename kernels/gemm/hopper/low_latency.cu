// The low-latency GEMM, for few tokens, where the time goes into reading the weights. The operands are
// swapped, a block computes one tile over one run of K, and the blocks of a cluster add their runs.
//
// Warps: a math warpgroup for each 64 rows of w, and then the two loaders. They meet at the ring's barriers
// (ring.cuh), and with a K split at the inbox's (reduction.cuh).
#include "kernels/gemm/hopper/config.cuh"
#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/gemm/hopper/head.cuh"
#include "kernels/gemm/hopper/loader.cuh"
#include "kernels/gemm/hopper/mixed_multiplier.cuh"
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/gemm/hopper/reduction.cuh"
#include "kernels/gemm/hopper/tile_inputs.cuh"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench::hopper {
namespace {

// Scales and stores the groups of 8 tokens that a block owns, up to four at a time. It is constructed before
// the main loop, so that nothing but the sums is waited for afterwards.
template <class Config>
class Writer {
 public:
  static constexpr int kGroups = std::min(Config::kWidth / 8, 4);
  static constexpr int kTurns = Config::kWidth / 8 / kGroups;
  static_assert(kTurns * kGroups * 8 == Config::kWidth);
  using Sums = float[4 * kGroups];

  __device__ Writer(const Arguments& arguments, const Seat& seat, const Work& work)
      : arguments_(arguments),
        seat_(seat),
        step_(8 * arguments.k_splits),
        row_(work.m + 8 * cluster_rank()),
        row_end_(min(work.m + Config::kTileM, arguments.m)),
        column_(work.n + seat.first_row) {
    const int column = work.n + seat.row;
    if constexpr (Config::kScalesAtEnd)
      w_scales_ = {load_w_scale(arguments, column, Config::batch()),
                   load_w_scale(arguments, column + 8, Config::batch())};
    ptx::wait_for_previous_kernel();
    if constexpr (Config::kScalesAtEnd) {
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn)
        x_scales_[turn] = load_x_scale(
            arguments, row_ + (turn * kGroups + seat.lane / 8) * step_ + seat.lane % 8, Config::batch());
    }
    bias_bits_[0] = load_bias_bits(arguments, column);
    bias_bits_[1] = load_bias_bits(arguments, column + 8);
    if (!Config::kBatched && arguments.general) prefetch_output_inputs();
  }

  __device__ void write(int turn, Sums& sums) const {
    const int row = row_ + turn * kGroups * step_;
    if (arguments_.general) return write_elements(turn, row, sums);
    scale(turn, sums);
    uint32_t packed[2 * kGroups];
    pack(arguments_.out_type, sums, packed);
    std::uint16_t* corner =
        static_cast<std::uint16_t*>(arguments_.buffers.out) + first_of_row<Config>(arguments_, row) + column_;
    store_swapped({corner, arguments_.out_stride, row_end_ - row, arguments_.n - column_}, seat_.lane, packed,
                  step_);
  }

 private:
  __device__ void scale(int turn, Sums& sums) const {
    const float bias[] = {bias_value(arguments_, bias_bits_[0]), bias_value(arguments_, bias_bits_[1])};
#pragma unroll
    for (int index = 0; index < 4 * kGroups; ++index) {
      const int half = index / 2 % 2;
      if constexpr (!Config::kScalesAtEnd) {
        sums[index] += bias[half];
      } else if (half == 0) {
        const float x_scale = __shfl_sync(~0U, x_scales_[turn], index / 4 * 8 + seat_.column + index % 2);
        sums[index] = fmaf(sums[index], x_scale * w_scales_.x, bias[0]);
        sums[index + 2] = fmaf(sums[index + 2], x_scale * w_scales_.y, bias[1]);
      }
    }
  }

  // A lane to a token, of which this warp has 16 columns.
  __device__ void prefetch_output_inputs() const {
    const Output& output = arguments_.output;
    output.prefetch_scale();
    if (!output.adds() || column_ >= arguments_.n) return;
#pragma unroll 1
    for (int row = row_ + seat_.lane / 8 * step_ + seat_.lane % 8; row < row_end_; row += 4 * step_) {
      const int64_t first = first_of_row<Config>(arguments_, row);
      ptx::prefetch_sector(output.c_at(first + column_));
      ptx::prefetch_sector(output.c_at(first + min(column_ + 15, arguments_.n - 1)));
    }
  }

  // Each of a thread's four places in a group of sums goes through all the groups.
  __device__ void write_elements(int turn, int first_row, Sums& sums) const {
    const Output& output = arguments_.output;
    const float factor = output.factor();
#pragma unroll 1
    for (int place = 0; place < 4; ++place) {
      const int lane = ptx::lane_id();  // anew, or all that follows from it would stay in registers
      const int token = lane % 4 * 2 + place % 2, row = first_row + token,
                column = column_ + lane / 4 + place / 2 * 8;
      int count = 0;
#pragma unroll
      for (int group = 0; group < kGroups; ++group)
        count += row + group * step_ < row_end_ && column < arguments_.n ? 1 : 0;
      const Places places{first_of_row<Config>(arguments_, row) + column, step_ * arguments_.out_stride,
                          count};
      const float bias = bias_value(arguments_, place < 2 ? bias_bits_[0] : bias_bits_[1]);
      float values[kGroups];
      output.load_c(values, places);
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        float scale = 1;
        if constexpr (Config::kScalesAtEnd)
          scale =
              __shfl_sync(~0U, x_scales_[turn], group * 8 + token) * (place < 2 ? w_scales_.x : w_scales_.y);
        values[group] = fmaf(sums[4 * group], scale, bias + values[group]);
      }
      output.store(values, factor, places);
#pragma unroll
      for (int index = 1; index < 4 * kGroups; ++index) sums[index - 1] = sums[index];
    }
  }

  const Arguments& arguments_;
  const Seat& seat_;
  int step_;  // between the first tokens of two groups
  int row_;
  int row_end_;
  int column_;
  float2 w_scales_;
  float x_scales_[kTurns];  // a lane has one token's
  std::uint16_t bias_bits_[2];
};

template <class Config>
__device__ void compute_tile(const Arguments& arguments, const Ring<Config>& ring, const Seat& seat,
                             const Work& work, const Reduction<Config>& reduction) {
  constexpr int kGroups = Writer<Config>::kGroups;
  const bool split = arguments.k_splits > 1;
  float sums[1][Config::kSums];
  auto multiplier = [&] {
    if constexpr (Config::kMixed) {
      return MixedMultiplier<Config>(arguments, ring, seat, work);
    } else {
      return Multiplier<Config>(ring, seat, 1);
    }
  }();
  const auto multiply = [&] {
    if constexpr (Config::kMixed) {
      multiplier.multiply(work, sums[0]);
      // The inbox overlays the stages, so other blocks may send their sums only from here on.
      if (split) ptx::cluster_arrive_relaxed();
    } else {
      multiplier.multiply(
          work, sums, [] {}, [] {});
    }
  };
  // MXFP8's main loops have no registers to spare, and their writer seldom more than a bias to fetch.
  constexpr bool kMultipliesFirst = Config::kMx || Config::kMixed;
  if constexpr (kMultipliesFirst) multiply();
  const Writer<Config> writer(arguments, seat, work);
  if constexpr (!kMultipliesFirst) multiply();
  if (split) {
    ptx::cluster_wait();  // every inbox has been set up
    reduction.exchange(sums[0]);
  }
#pragma unroll
  for (int turn = 0; turn < Writer<Config>::kTurns; ++turn) {
    if (turn * kGroups >= reduction.owned()) break;
    float totals[4 * kGroups];
#pragma unroll
    for (int index = 0; index < 4 * kGroups; ++index) totals[index] = sums[0][4 * kGroups * turn + index];
    // With a split, a block owns half of the groups at most.
    if (split && 2 * turn < Writer<Config>::kTurns) reduction.add(turn * kGroups, totals);
    writer.write(turn, totals);
  }
  ptx::wait_for_copies<0>();
}

template <class Config>
__global__ __launch_bounds__(Config::kThreads, Config::kMaxBlocksPerSm) void low_latency_gemm(
    const Head head, const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::uint8_t shared[];
  ask_for_head<Config>(head, ptx::shared_address(shared));
  const Seat seat(Config::kWarpsPerTile);
  const Ring<Config> ring(ptx::shared_address(shared), arguments.schedule.shared);
  const TileIndex tile = arguments.schedule.order.at(cluster_index(arguments));
  const Work work{tile.row * Config::kTileM, tile.column * Config::kTileN,
                  arguments.split_begins[cluster_rank()], arguments.split_begins[cluster_rank() + 1]};
  const Reduction<Config> reduction(arguments, ring.shared(), min(Config::kTileM, arguments.m - work.m));
  const Role role = role_of<Config>(seat);
  if ((role == Role::w || role == Role::x) && ptx::elect_one()) {
    if (role == Role::x && arguments.k_splits > 1) reduction.set_up();
    set_up_loader(arguments, ring, role);
  }
  __syncthreads();
  if (arguments.k_splits > 1 && !Config::kMixed) ptx::cluster_arrive_relaxed();
  if (role != Role::math) {
    run_loader(arguments, ring, role, [&](auto loader) { loader.load(work, true); });
    if constexpr (Config::kMixed) {
      // This cluster meets after the main loop, so no lane may wait for it while another still loads.
      __syncwarp();
      if (arguments.k_splits > 1) ptx::cluster_arrive_relaxed();
    }
    if (arguments.k_splits > 1) ptx::cluster_wait();
  } else {
    compute_tile(arguments, ring, seat, work, reduction);
  }
}

struct Family {
  static constexpr GemmKernel kKind = GemmKernel::low_latency;

  template <class Config>
  static Kernel kernel() {
    return low_latency_gemm<Config>;
  }
};

}  // namespace

Kernel low_latency_kernel_for(int shape_index, const Product& problem) {
  return (problem.e5m2_operands() > 0 ? find_kernel<Family, true> : find_kernel<Family, false>)(shape_index,
                                                                                                problem);
}

}  // namespace fp8bench::hopper
