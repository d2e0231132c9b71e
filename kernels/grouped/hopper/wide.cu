// The grouped GEMM with wide tiles, which is a layer's first: it can gather its rows of x from the tokens,
// and have the SwiGLU as its epilogue.
//
// Warps: the math warpgroups, the loaders (wide_loaders.cuh) and the dealer, which work together as in
// tall.cu. The blocks of a pair take two tiles that follow each other. Those mostly lie one above the other,
// and then share their loads of w.
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/grouped/hopper/config.cuh"
#include "kernels/grouped/hopper/gated_epilogue.cuh"
#include "kernels/grouped/hopper/wide_loaders.cuh"

namespace fp8bench::hopper::grouped {
namespace {

template <class Block, bool kGated>
__device__ void compute_tile(const Arguments& arguments, Ring<Block>& ring, const Seat& seat,
                             const WideEntry& entry) {
  using Upright = Method<Block>;
  const Gemm& gemm = arguments.gemm;
  const Tile tile = entry.tile();
  Multiplier<Upright> multiplier(ring, seat, arguments.cluster,
                                 skew_of(first_x_scale<Block::kScaled>(gemm, tile)));
  float sums[1][Upright::kSums];
  multiplier.multiply(
      {tile.m, 0, 0, gemm.k_blocks}, sums, [] {}, [] {});
  ring = multiplier.ring();
  finish_sums<Upright>(gemm, scales_in<Block>(gemm, ring.previous_scales(), tile), seat,
                       entry.box(arguments, 0), sums[0], entry.box(arguments, 1).n);
  if constexpr (kGated) {
    gate_tile<Block::kScaled>(arguments.gating, gemm.out_type, seat, tile, sums[0]);
  } else {
    uint32_t packed[Upright::kSums / 2];
    pack(gemm.out_type, sums[0], packed);
    store_upright(patch_of(gemm, tile, seat.first_row, 0), seat.lane, packed);
  }
}

// Where the number of tiles is odd, both blocks of the last pair compute the last one, and store the same
// bytes.
template <class Block>
__device__ void deal_tiles(const Arguments& arguments, const Span* spans, Queue queue) {
  const Dealer<Block::kTileM> dealer(arguments, spans);
  const int tiles = dealer.tiles();
  const bool paired = arguments.cluster == 2;
  dealer.deal(queue, paired ? ceil_div(tiles, 2) : tiles, [&](int turn) {
    const Tile first = dealer.tile_at(paired ? 2 * turn : turn);
    const Tile second = paired ? dealer.tile_at(min(2 * turn + 1, tiles - 1)) : first;
    const bool shares_w = paired && first.expert == second.expert && first.n == second.n;
    const Tile own = dealer.lane() == 0 ? first : second;
    return int4{2 * own.expert + int{shares_w}, own.m, own.rows, own.n};
  });
}

template <class Block, bool kGated>
__global__ __launch_bounds__(Block::kThreads,
                             1) void wide_grouped_gemm(const __grid_constant__ Arguments arguments) {
  // The 128 registers that each of the 512 threads starts with, shared out again.
  constexpr int kHelperRegisters = 32, kMathRegisters = 224;
  constexpr int kFirstHelper = Block::kMathThreads / 32;
  extern __shared__ __align__(1024) std::uint8_t shared[];
  const Seat seat(16);
  Ring<Block> ring(ptx::shared_address(shared), Block::ring());
  Queue queue(ring.shared() + Block::kQueueOffset);
  Span* spans = reinterpret_cast<Span*>(shared + Block::kSpansOffset);
  if (seat.warp == 2 && ptx::elect_one()) {
    for (int stage = 0; stage < Block::kMaxStages; ++stage)
      ptx::barrier_init(copied_barrier(ring, stage), kWarpgroupThreads);
  }
  start_block(arguments, seat, ring, queue, spans);
  if (seat.warp < kFirstHelper) {
    ptx::grow_registers<kMathRegisters>();
    for (auto entry = queue.pop<WideEntry>(); entry.rows > 0; entry = queue.pop<WideEntry>()) {
      seat.warpgroup() * kWgmmaRows >= entry.rows ? pass_over(arguments, ring)
                                                  : compute_tile<Block, kGated>(arguments, ring, seat, entry);
      __syncwarp();  // as in tall.cu
    }
  } else {
    ptx::shrink_registers<kHelperRegisters>();
    if (seat.warp <= kFirstHelper + 4) quantizer::take_turn_in_stream();
    if (seat.warp < kFirstHelper + 4) {
      copy_wide_x(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 4) {
      if (ptx::elect_one()) load_wide_w(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 5) {
      if (ptx::elect_one()) relay_wide_x(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 6 && cluster_rank() == 0) {
      deal_tiles<Block>(arguments, spans, queue);
    }
  }
}

}  // namespace

Kernel wide_kernel_for(Promotion promotion, bool gated) {
  return with_promotion(promotion, [=](auto it) -> Kernel {
    using Wide = Block<WideLayout, it.value>;
    return gated ? wide_grouped_gemm<Wide, true> : wide_grouped_gemm<Wide, false>;
  });
}

}  // namespace fp8bench::hopper::grouped
