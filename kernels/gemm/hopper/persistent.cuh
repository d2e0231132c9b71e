// The persistent GEMM. Each block stays on its SM and works through a share of the tiles.
//
// Warps: a math warpgroup for each 64 rows of the tile, and then the two loaders. They meet at the ring's
// barriers (ring.cuh), and the ring keeps running from one tile into the next. Ping-pong warpgroups also pass
// the tensor core back and forth through a named barrier each, so that one's epilogue runs under the other's
// main loop.
#pragma once

#include "kernels/gemm/hopper/config.cuh"
#include "kernels/gemm/hopper/general_writer.cuh"
#include "kernels/gemm/hopper/head.cuh"
#include "kernels/gemm/hopper/loader.cuh"
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/gemm/hopper/strip_writer.cuh"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench::hopper::persistent {

// TileScaling has barriers 1 and 2. Ping-pong warpgroups have this one and the next.
inline constexpr int kTeamBarrier = 3;

// The tiles of one block. A cluster's blocks stay together, so at the lower edge one may have a tile outside
// the output.
template <class Config>
class Share {
 public:
  __device__ explicit Share(const Arguments& arguments)
      : arguments_(arguments),
        step_(arguments.clusters),
        position_(Config::kMulticasts ? cluster_index(arguments) : static_cast<int>(blockIdx.x)) {
    if (const int rotation = arguments.buffers.probe.rotation) position_ = (position_ + rotation) % step_;
  }

  [[nodiscard]] __device__ bool done() const { return position_ >= arguments_.schedule.order.count(); }
  [[nodiscard]] __device__ bool last() const {
    return position_ + step_ >= arguments_.schedule.order.count();
  }
  __device__ void advance() { position_ += step_; }

  [[nodiscard]] __device__ Work work() const {
    const TileIndex cluster = arguments_.schedule.order.at(position_);
    return {(Config::kMulticasts ? cluster.row * arguments_.cluster_m + cluster_rank() : cluster.row) *
                Config::kTileM,
            cluster.column * Config::kTileN, 0, arguments_.k_blocks};
  }

 private:
  const Arguments& arguments_;
  int step_;
  int position_;
};

template <class Config>
__device__ void answer_probe(const Arguments& arguments, const Seat& seat, const Work& work,
                             float& first_sum) {
  const GemmProbe& probe = arguments.buffers.probe;
  if (!arguments.probed || seat.row != 0 || seat.column != 0 || work.m >= arguments.m) return;
  const int sm = ptx::sm_id();
  if (probe.tile_sm != nullptr) {
    probe.tile_sm[work.m / Config::kTileM * ceil_div(arguments.n, Config::kTileN) + work.n / Config::kTileN] =
        sm;
  }
  // The mantissa's first bit survives every output type.
  if (sm == probe.faulty_sm) first_sum = __int_as_float(__float_as_int(first_sum) ^ (1 << 22));
}

template <class Config, class Writer>
__device__ void compute_shared_tiles(const Arguments& arguments, const Ring<Config>& ring, const Seat& seat) {
  Multiplier<Config> multiplier(ring, seat, sharers<Config>(arguments));
  Writer writer(arguments, ring.shared(), seat);
  Share<Config> share(arguments);
  // A block with one tile has its strips in the place of the stages, which the other warpgroup must have
  // left.
  const auto reuses_stages = [&] { return Writer::kGeneral && arguments.schedule.shared.results == 0; };
  ptx::wait_for_previous_kernel();
  for (; !share.done(); share.advance()) {
    const Work work = share.work();
    if (Config::kWarpsPerTile > 4 && work.m + seat.warpgroup() * kWgmmaRows >= arguments.m) {
      writer.flush();
      multiplier.decline(work);
      if (reuses_stages()) ptx::arrive_threads(kTeamBarrier, Config::kMathThreads);
      continue;
    }
    const TileScaling<Config> scaling(arguments, ring.shared(), seat, work);
    float sums[1][Config::kSums];
    writer.start_tile(work);
    multiplier.multiply(
        work, sums, [&] { writer.meanwhile(); }, [] {});
    writer.flush();
    if (reuses_stages()) ptx::sync_threads(kTeamBarrier, Config::kMathThreads);
    answer_probe<Config>(arguments, seat, work, sums[0][0]);
    writer.write(work, scaling, sums[0], share.last());
  }
  writer.finish();
}

template <class Config, class Writer>
__device__ void compute_alternate_tiles(const Arguments& arguments, const Ring<Config>& ring,
                                        const Seat& seat) {
  Multiplier<Config> multiplier(ring, seat, sharers<Config>(arguments));
  Writer writer(arguments, ring.shared(), seat);
  Share<Config> share(arguments);
  const auto skip_tile = [&] {
    share.advance();
    multiplier.skip(arguments.k_blocks);
  };
  const auto pass_turn = [&] {
    if (!share.last()) ptx::arrive_threads(kTeamBarrier + 1 - seat.warpgroup(), Config::kMathThreads);
  };
  if (seat.warpgroup() == 1) skip_tile();
  ptx::wait_for_previous_kernel();
  for (bool waits = seat.warpgroup() == 1; !share.done(); share.advance(), skip_tile(), waits = true) {
    const Work upper = share.work(), lower{upper.m + kWgmmaRows, upper.n};
    const TileScaling<Config> upper_scaling(arguments, ring.shared(), seat, upper),
        lower_scaling(arguments, ring.shared(), seat, lower);
    float sums[2][Config::kSums];
    writer.start_tile(upper);
    writer.start_tile(lower);
    if (waits) ptx::sync_threads(kTeamBarrier + seat.warpgroup(), Config::kMathThreads);
    multiplier.multiply(
        upper, sums, [] {}, pass_turn);
    answer_probe<Config>(arguments, seat, upper, sums[0][0]);
    writer.write(upper, upper_scaling, sums[0], share.last());
    writer.write(lower, lower_scaling, sums[1], share.last());
  }
  writer.finish();
}

template <class Config, class Writer>
__device__ void compute_tiles(const Arguments& arguments, const Ring<Config>& ring, const Seat& seat) {
  if constexpr (Config::kPingpong) {
    compute_alternate_tiles<Config, Writer>(arguments, ring, seat);
  } else {
    compute_shared_tiles<Config, Writer>(arguments, ring, seat);
  }
}

template <class Config>
__global__ __launch_bounds__(Config::kThreads,
                             1) void persistent_gemm(const Head head,
                                                     const __grid_constant__ Arguments arguments) {
  // The 168 registers that each of 384 threads starts with, shared out again.
  constexpr int kLoaderRegisters = Config::kMx ? 40 : 24, kMathRegisters = Config::kMx ? 232 : 240;
  extern __shared__ __align__(1024) std::uint8_t shared[];
  ask_for_head<Config>(head, ptx::shared_address(shared));
  const Seat seat(Config::kWarpsPerTile);
  const Ring<Config> ring(ptx::shared_address(shared), arguments.schedule.shared);
  const Role role = role_of<Config>(seat);
  if ((role == Role::w || role == Role::x) && ptx::elect_one()) set_up_loader(arguments, ring, role);
  wait_for_set_up(sharers<Config>(arguments));
  if (role != Role::math) {
    if constexpr (Config::kMovesRegisters) ptx::shrink_registers<kLoaderRegisters>();
    Share<Config> share(arguments);
    run_loader(arguments, ring, role, [&](auto loader) {
      for (; !share.done(); share.advance()) loader.load(share.work(), share.last());
      loader.finish();
    });
  } else {
    if constexpr (Config::kMovesRegisters) ptx::grow_registers<kMathRegisters>();
    // Each writer has a main loop of its own, since the two together would need too many registers.
    if (Config::kTakesGeneral && arguments.general) {
      compute_tiles<Config, GeneralWriter<Config>>(arguments, ring, seat);
    } else {
      compute_tiles<Config, StripWriter<Config>>(arguments, ring, seat);
    }
    ptx::wait_for_copies<0>();
  }
}

struct Family {
  static constexpr GemmKernel kKind = GemmKernel::persistent;

  template <class Config>
  static Kernel kernel() {
    return persistent_gemm<Config>;
  }
};

}  // namespace fp8bench::hopper::persistent
