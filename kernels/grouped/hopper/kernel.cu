// The grouped GEMM. Each block stays on its SM, and multiplies each tile in the way that suits its rows: up
// to 32 go on the narrow side of `wgmma`, and more take as many warpgroups as they need.
//
// Warps: the math warpgroups, the two loaders and the dealer. All but the dealer follow the same queue of
// tiles (queue.cuh), and meet at the ring's barriers (gemm/hopper/ring.cuh). The blocks of a pair take the
// same rows of one expert, so they always agree on the loads that they share.
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/grouped/hopper/config.cuh"
#include "kernels/grouped/hopper/dealer.cuh"
#include "kernels/grouped/hopper/gating.cuh"
#include "kernels/grouped/hopper/loaders.cuh"

namespace fp8bench::hopper::grouped {
namespace {

// For a warpgroup that the tile does not need.
template <class Block>
__device__ void pass_over(const Arguments& arguments, Ring<Block>& ring) {
  const Release release(ring.empty(0), arguments.cluster);
#pragma unroll 1
  for (int k_block = 0; k_block < arguments.k_blocks; ++k_block) {
    ring.wait_until_full();
    release(ring.stage());
    ring.advance();
  }
}

template <class Method, class Block>
__device__ void compute_tile(const Arguments& arguments, Ring<Block>& ring, const Seat& seat,
                             const Tile& tile, const Queue& queue) {
  Multiplier<Method> multiplier(ring, seat, arguments.cluster,
                                skew_of(first_x_scale<Block::kScaled>(arguments, tile)));
  // K blocks are counted from where the first one's scale of w lies in its 16 bytes.
  const int first_k_block = Block::kScaled ? skew_of(first_w_scale<true>(arguments, tile)) : 0;
  float sums[1][Method::kSums];
  multiplier.multiply(
      {tile.m, tile.n, first_k_block, first_k_block + arguments.k_blocks}, sums, [] {}, [] {});
  ring = multiplier.ring();
  if constexpr (!Block::kScaled) apply_scales<Method>(arguments, ring.previous_scales(), seat, tile, sums[0]);
  uint32_t packed[Method::kSums / 2];
  pack(arguments.out_type, sums[0], packed);
  if constexpr (Block::kGated) {
    queue.ends_a_pair() ? finish_gating<Block::kScaled>(arguments, seat, tile, packed)
                        : keep(arguments, packed);
  } else if constexpr (Method::kSwapped) {
    store_swapped(patch_of(arguments, tile, 0, seat.first_row), seat.lane, packed);
  } else {
    store_upright(patch_of(arguments, tile, seat.first_row, 0), seat.lane, packed);
  }
}

template <class Block>
__device__ void compute_tiles(const Arguments& arguments, Ring<Block> ring, const Seat& seat, Queue queue) {
  constexpr int kMostSwappedRows = Block::kGated ? 0 : 32;
  for (Tile tile = queue.pop(); tile.rows > 0; tile = queue.pop()) {
    const int columns = min(int{Block::kTileN}, arguments.n - tile.n);
    if (columns <= 0 ||
        seat.warpgroup() * kWgmmaRows >= (tile.rows <= kMostSwappedRows ? columns : tile.rows)) {
      pass_over(arguments, ring);
    } else if constexpr (Block::kGated) {
      compute_tile<Method<Block>>(arguments, ring, seat, tile, queue);
    } else if (tile.rows <= 16) {
      compute_tile<Method<Block, 16>>(arguments, ring, seat, tile, queue);
    } else if (tile.rows <= kMostSwappedRows) {
      compute_tile<Method<Block, kMostSwappedRows>>(arguments, ring, seat, tile, queue);
    } else {
      compute_tile<Method<Block>>(arguments, ring, seat, tile, queue);
    }
    // Or else ptxas takes the whole loop for divergent, and keeps nothing of it in uniform registers.
    __syncwarp();
  }
}

template <class Block>
__global__ __launch_bounds__(kThreads, 1) void grouped_gemm(const __grid_constant__ Arguments arguments) {
  // The 128 registers that each of the 512 threads starts with, shared out again.
  constexpr int kHelperRegisters = 32, kMathRegisters = 160;
  constexpr int kFirstHelper = kMathThreads / 32;
  extern __shared__ __align__(1024) std::uint8_t shared[];
  const Seat seat(16);
  const Ring<Block> ring(ptx::shared_address(shared), SharedLayout{kRingLayout});
  const Queue queue(ring.shared() + kQueueOffset);
  Span* spans = reinterpret_cast<Span*>(shared + kSpansOffset);
  if (seat.warp == kFirstHelper + 3 && seat.lane <= kXBoxes)
    ptx::prefetch_map(seat.lane == kXBoxes ? arguments.w_maps.whole : arguments.x_maps[seat.lane]);
  queue.set_up(static_cast<int>(threadIdx.x) - kMathThreads);
  if (seat.warp < 2 && ptx::elect_one()) ring.set_up(seat.warp == 0, arguments.cluster);
  wait_for_set_up(arguments.cluster);
  if (!arguments.reads_w_early) quantizer::take_turn_in_stream();
  if (cluster_rank() == 0) find_spans(arguments, spans);
  __syncthreads();
  if (seat.warp < kFirstHelper) {
    ptx::grow_registers<kMathRegisters>();
    compute_tiles(arguments, ring, seat, queue);
  } else {
    ptx::shrink_registers<kHelperRegisters>();
    if (seat.warp == kFirstHelper) {
      if (ptx::elect_one()) load_w(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 1) {
      quantizer::take_turn_in_stream();  // nothing is stored before x has come
      if (ptx::elect_one()) load_x(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 2 && cluster_rank() == 0) {
      Dealer(arguments, spans).deal<Block::kGated>(queue);
    }
  }
}

template <Promotion kPromotion>
Kernel kernel_with(bool gated) {
  return gated ? grouped_gemm<Block<kPromotion, true>> : grouped_gemm<Block<kPromotion, false>>;
}

}  // namespace

Kernel kernel_for(Promotion promotion, bool gated) {
  if (promotion == Promotion::scaled) return kernel_with<Promotion::scaled>(gated);
  return promotion == Promotion::plain ? kernel_with<Promotion::plain>(gated)
                                       : kernel_with<Promotion::none>(gated);
}

}  // namespace fp8bench::hopper::grouped
