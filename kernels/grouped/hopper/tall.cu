// The grouped GEMM with tall tiles. Each block stays on its SM, and multiplies each tile in the way that
// suits its rows: up to 32 go on the narrow side of `wgmma`, and more take as many warpgroups as they need.
//
// Warps: the math warpgroups, the two loaders and the dealer. All but the dealer follow the same queue of
// tiles (queue.cuh), and meet at the ring's barriers (gemm/hopper/ring.cuh). The blocks of a pair take the
// same rows of one expert, so they always agree on the loads that they share.
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/grouped/hopper/config.cuh"
#include "kernels/grouped/hopper/epilogue.cuh"
#include "kernels/grouped/hopper/loaders.cuh"
#include "kernels/grouped/hopper/roles.cuh"

namespace fp8bench::hopper::grouped {
namespace {

// A tile comes in two boxes, and each block of a pair fetches one for both.
template <class Block>
__device__ void load_x(const Arguments& arguments, Ring<Block> ring, Queue queue) {
  constexpr int kBoxes = 2;
  const Gemm& gemm = arguments.gemm;
  const bool paired = arguments.cluster == 2;
  const int asking = asking_block(gemm);
  for (Tile tile = queue.pop<Tile>(); tile.rows > 0; tile = queue.pop<Tile>()) {
    const int box = x_box_for(ceil_div(tile.rows, kBoxes)), box_rows = x_box_rows(box);
    const ScaleRun scales = x_scale_run<Block::kScaled>(gemm, tile);
    fill_stages(ring, gemm.k_blocks, kBoxes * box_rows * kTileK, scales.bytes,
                [&](int k_block, uint32_t barrier, bool with_scales) {
                  const CUtensorMap& map = arguments.x_maps[box];
                  if (paired) {
                    const int first = cluster_rank() * box_rows;
                    ptx::multicast_box(map, k_block * kTileK, tile.m + first,
                                       ring.operands() + first * kTileK, barrier, 0b11);
                  } else {
#pragma unroll
                    for (int part = 0; part < kBoxes; ++part) {
                      ptx::load_box(map, k_block * kTileK, tile.m + part * box_rows,
                                    ring.operands() + part * box_rows * kTileK, barrier);
                    }
                  }
                  if (with_scales)
                    ptx::load_bytes(scales.from + k_block * gemm.scales.x_per_k_block, scales.bytes,
                                    ring.scales(), barrier);
                  if (k_block == asking) queue.ask();
                });
  }
  if (paired) ring.drain();
}

// Leaves a warp's 16 rows to the copy engine, which stores them while the warp multiplies its next tile.
template <class Block>
__device__ void store_staged(const Arguments& arguments, uint32_t shared, const Seat& seat, const Tile& tile,
                             const uint32_t (&packed)[Block::kTileN / 4]) {
  constexpr int kStrips = Block::kTileN / kStripColumns, kWords = kStripColumns / 4;
  const uint32_t strips = shared + Block::kStripsOffset + seat.warp * kStrips * kStripBytes;
  if (seat.lane == 0) ptx::wait_for_stores<0>();
  __syncwarp();
#pragma unroll
  for (int word = 0; word < kStrips * kWords; word += 4) {
    const int piece = (word % kWords / 2 + seat.lane / 16) ^ seat.lane % 8;
    ptx::store_matrices(
        strips + word / kWords * kStripBytes + seat.lane % 16 * kStripColumns * 2 + piece * 16, packed[word],
        packed[word + 1], packed[word + 2], packed[word + 3]);
  }
  ptx::publish_to_copy_engine();
  __syncwarp();
  if (seat.lane != 0) return;
#pragma unroll
  for (int strip = 0; strip < kStrips; ++strip)
    ptx::store_box(arguments.strip_map, tile.n + strip * kStripColumns, tile.m + seat.first_row,
                   strips + strip * kStripBytes);
}

template <class Method, class Block>
__device__ void compute_tile(const Arguments& arguments, Ring<Block>& ring, const Seat& seat,
                             const Tile& tile) {
  const Gemm& gemm = arguments.gemm;
  Multiplier<Method> multiplier(ring, seat, arguments.cluster,
                                skew_of(first_x_scale<Block::kScaled>(gemm, tile)));
  // K blocks are counted from where the first one's scale of w lies in its 16 bytes.
  const int first_k_block = Block::kScaled ? skew_of(first_w_scale<true>(gemm, tile)) : 0;
  float sums[1][Method::kSums];
  multiplier.multiply(
      {tile.m, tile.n, first_k_block, first_k_block + gemm.k_blocks}, sums, [] {}, [] {});
  ring = multiplier.ring();
  finish_sums<Method>(gemm, scales_in<Block>(gemm, ring.previous_scales(), tile), seat, tile, sums[0]);
  uint32_t packed[Method::kSums / 2];
  pack(gemm.out_type, sums[0], packed);
  if constexpr (Method::kSwapped) {
    store_swapped(patch_of(gemm, tile, 0, seat.first_row), seat.lane, packed);
  } else if (Block::kStrips &&
             seat.first_row + kStripRows <= tile.rows) {  // or the rest are another expert's
    store_staged<Block>(arguments, ring.shared(), seat, tile, packed);
  } else {
    store_upright(patch_of(gemm, tile, seat.first_row, 0), seat.lane, packed);
  }
}

template <class Block>
__device__ void compute_tiles(const Arguments& arguments, Ring<Block> ring, const Seat& seat, Queue queue) {
  constexpr int kMostSwappedRows = 32;
  for (Tile tile = queue.pop<Tile>(); tile.rows > 0; tile = queue.pop<Tile>()) {
    const int columns = min(int{Block::kTileN}, arguments.gemm.n - tile.n);
    if (columns <= 0 ||
        seat.warpgroup() * kWgmmaRows >= (tile.rows <= kMostSwappedRows ? columns : tile.rows)) {
      pass_over(arguments, ring);
    } else if (tile.rows <= 16) {
      compute_tile<Method<Block, 16>>(arguments, ring, seat, tile);
    } else if (tile.rows <= kMostSwappedRows) {
      compute_tile<Method<Block, kMostSwappedRows>>(arguments, ring, seat, tile);
    } else {
      compute_tile<Method<Block>>(arguments, ring, seat, tile);
    }
    // Or else ptxas takes the whole loop for divergent, and keeps nothing of it in uniform registers.
    __syncwarp();
  }
  if (Block::kStrips && seat.lane == 0) ptx::wait_for_stores<0>();
}

template <class Block>
__global__ __launch_bounds__(Block::kThreads,
                             1) void grouped_gemm(const __grid_constant__ Arguments arguments) {
  // The 128 registers that each of the 512 threads starts with, shared out again.
  constexpr int kHelperRegisters = 32, kMathRegisters = 160;
  constexpr int kFirstHelper = Block::kMathThreads / 32;
  extern __shared__ __align__(1024) std::uint8_t shared[];
  const Seat seat(16);
  Ring<Block> ring(ptx::shared_address(shared), Block::ring());
  Queue queue(ring.shared() + Block::kQueueOffset);
  Span* spans = reinterpret_cast<Span*>(shared + Block::kSpansOffset);
  start_block(arguments, seat, ring, queue, spans);
  if (seat.warp < kFirstHelper) {
    ptx::grow_registers<kMathRegisters>();
    compute_tiles(arguments, ring, seat, queue);
  } else {
    ptx::shrink_registers<kHelperRegisters>();
    if (seat.warp == kFirstHelper) {
      if (!ptx::elect_one()) return;
      for (Tile tile = queue.pop<Tile>(); tile.rows > 0; tile = queue.pop<Tile>())
        load_w(arguments.gemm, ring, tile);
    } else if (seat.warp == kFirstHelper + 1) {
      quantizer::take_turn_in_stream();  // nothing is stored before x has come
      if (ptx::elect_one()) load_x(arguments, ring, queue);
    } else if (seat.warp == kFirstHelper + 2 && cluster_rank() == 0) {
      const Dealer<Block::kTileM> dealer(arguments, spans);
      dealer.deal(queue, dealer.tiles(), [&](int position) {
        const Tile tile = dealer.tile_at(position);
        return int4{tile.expert, tile.m, tile.rows, tile.n + dealer.lane() * Block::kTileN};
      });
    }
  }
}

}  // namespace

Kernel tall_kernel_for(Promotion promotion, bool staged) {
  return with_promotion(promotion, [=](auto it) -> Kernel {
    return staged ? grouped_gemm<Block<StagedLayout, it.value>> : grouped_gemm<Block<TallLayout, it.value>>;
  });
}

}  // namespace fp8bench::hopper::grouped
