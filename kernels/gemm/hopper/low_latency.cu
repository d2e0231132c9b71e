// The low-latency GEMM, for few tokens, where the time goes into reading the weights. The operands are
// swapped, a block computes one tile over one run of K, and the blocks of a cluster add their runs in a fixed
// order.
//
// Warps: a math warpgroup for each 64 rows of w, and then the two loaders. After the ring (ring.cuh), one
// barrier says that a block's sums are in its shared memory, and with a K split another that the cluster has
// read them.
#include "kernels/gemm/hopper/config.cuh"
#include "kernels/gemm/hopper/loader.cuh"
#include "kernels/gemm/hopper/multiplier.cuh"
#include "kernels/gemm/hopper/tile_inputs.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace fp8bench::hopper {
namespace {

constexpr int kMathBarrier = 1;

// The epilogue's vectors in shared memory.
template <class Config>
struct Vectors {
  uint32_t w_scales;
  uint32_t bias;
  uint32_t x_scales;

  __device__ Vectors(const Arguments& arguments, uint32_t shared)
      : w_scales(shared + arguments.schedule.shared.vectors),
        bias(w_scales + Config::kTileN * 4),
        x_scales(bias + Config::kTileN * 4) {}
};

// The copy engine's first load waits for the barriers and a tensor map, and memory would idle meanwhile. Two
// threads share a row. The words that they copy land where the vectors will be, and are never read. Without
// evict-first they would outlast the other weights in L2, and a cold benchmark would find them there.
template <class Config>
__device__ void ask_for_first_weights(const Arguments& arguments, uint32_t shared, const Work& work) {
  static_assert(Config::kMathThreads == 2 * Config::kTileN);
  const int thread = static_cast<int>(threadIdx.x);
  const int row = work.n + thread / 2;
  const std::uint8_t* head = arguments.buffers.w + row * arguments.w_stride + work.k_begin * kBlockSize;
  // ptxas 13.0 makes an illegal instruction of this copy if part of the address is uniform. A shuffle hides
  // that.
  const uint32_t word = __shfl_sync(~0U, Vectors<Config>(arguments, shared).w_scales + thread * 4, thread);
  const bool has_row = thread < Config::kMathThreads && row < arguments.n;
#pragma unroll
  for (int turn = 0; turn < kMaxHeadBytes / kHeadUnitBytes; turn += 2) {
    const int offset = (turn + thread % 2) * kHeadUnitBytes;
    ptx::touch_256_async_if(has_row && offset < arguments.schedule.head_bytes, word, head + offset,
                            ptx::evict_first_policy());
  }
  ptx::commit_copies();
}

// Leaves the block's sums, a row per token, and the vectors in shared memory.
template <class Config>
__device__ void compute_sums(const Arguments& arguments, const Ring<Config>& ring, const Seat& seat,
                             const Work& work) {
  Multiplier<Config> multiplier(ring, seat, 1);
  const int thread = static_cast<int>(threadIdx.x);
  // Fetched now and used after the main loop, so that nothing waits for them.
  const float w_scale = Config::kScaled ? 1 : load_w_scale(arguments, work.n + thread % Config::kTileN);
  ptx::wait_for_previous_kernel();
  const float x_scale = Config::kScaled ? 1 : load_x_scale(arguments, work.m + thread % Config::kTileM);
  const std::uint16_t bias_bits = load_bias_bits(arguments, work.n + thread % Config::kTileN);

  float sums[1][Config::kSums];
  multiplier.multiply(
      work, sums, [] {}, [] {});

  ptx::wait_for_copies<0>();
  ptx::sync_threads(kMathBarrier,
                    Config::kMathThreads);  // nobody still reads the stages or writes the vectors
  const uint32_t corner = ring.shared() + seat.column * Config::kSumRowBytes + seat.row * 4;
#pragma unroll
  for (int index = 0; index < Config::kSums; ++index) {
    const int token = index / 4 * 8 + index % 2, row = index / 2 % 2 * 8;
    ptx::store_float(corner + token * Config::kSumRowBytes + row * 4, sums[0][index]);
  }
  const Vectors<Config> vectors(arguments, ring.shared());
  if (thread < Config::kTileM) ptx::store_float(vectors.x_scales + thread * 4, x_scale);
  if (thread < Config::kTileN) {
    ptx::store_float(vectors.w_scales + thread * 4, w_scale);
    ptx::store_float(vectors.bias + thread * 4, bias_value(arguments, bias_bits));
  }
}

// Adds what the K splits hold at `address`. All loads start before the first sum.
template <int kSplits>
__device__ float4 add_splits(uint32_t address) {
  float4 parts[kSplits];
#pragma unroll
  for (int split = 0; split < kSplits; ++split) {
    parts[split] = ptx::load_float4(kSplits == 1 ? address : ptx::in_block(address, split));
  }
  float4 sum = parts[0];
#pragma unroll
  for (int split = 1; split < kSplits; ++split) {
    sum = {sum.x + parts[split].x, sum.y + parts[split].y, sum.z + parts[split].z, sum.w + parts[split].w};
  }
  return sum;
}

__device__ void store_four(const Arguments& arguments, int row, int column, float4 value) {
  const int64_t index = row * arguments.out_stride + column;
  if (!arguments.aligned_out) {
#pragma unroll 1
    for (int offset = 0; offset < min(4, arguments.n - column); ++offset) {
      store_wide(arguments.out_type, arguments.buffers.out, index + offset, value.x);
      value = {value.y, value.z, value.w, 0};
    }
  } else if (arguments.out_type == WideType::fp32) {
    static_cast<float4*>(arguments.buffers.out)[index / 4] = value;
  } else {
    static_cast<uint2*>(arguments.buffers.out)[index / 4] = {pack_pair(arguments.out_type, value.x, value.y),
                                                             pack_pair(arguments.out_type, value.z, value.w)};
  }
}

// A thread keeps four columns, and the splits take the tokens in turn.
template <class Config, int kSplits>
__device__ void write_tile(const Arguments& arguments, uint32_t shared, const Work& work) {
  constexpr int kThreadsPerToken = Config::kTileN / 4;
  constexpr int kTokenStep = Config::kMathThreads / kThreadsPerToken * kSplits;
  // Tokens whose loads are in flight together.
  constexpr int kBatch = std::clamp(std::min(Config::kTileM / kTokenStep, 8 / kSplits), 1, 4);
  const int column = static_cast<int>(threadIdx.x) % kThreadsPerToken * 4;
  if (work.n + column >= arguments.n) return;
  const Vectors<Config> vectors(arguments, shared);
  const float4 w_scale = ptx::load_float4(vectors.w_scales + column * 4);
  const float4 bias = ptx::load_float4(vectors.bias + column * 4);
  const int tokens = min(Config::kTileM, arguments.m - work.m);
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.x) / kThreadsPerToken * kSplits + cluster_rank();
       first < tokens; first += kBatch * kTokenStep) {
    float4 values[kBatch];
#pragma unroll
    for (int index = 0; index < kBatch; ++index) {
      const int token = min(first + index * kTokenStep, tokens - 1);
      const float4 sum = add_splits<kSplits>(shared + token * Config::kSumRowBytes + column * 4);
      const float x_scale = ptx::load_float(vectors.x_scales + token * 4);
      values[index] = {fmaf(sum.x, x_scale * w_scale.x, bias.x), fmaf(sum.y, x_scale * w_scale.y, bias.y),
                       fmaf(sum.z, x_scale * w_scale.z, bias.z), fmaf(sum.w, x_scale * w_scale.w, bias.w)};
    }
#pragma unroll
    for (int index = 0; index < kBatch; ++index) {
      const int token = first + index * kTokenStep;
      if (token < tokens) store_four(arguments, work.m + token, work.n + column, values[index]);
    }
  }
}

template <class Config>
__device__ void reduce_and_write(const Arguments& arguments, uint32_t shared, const Work& work) {
  if (arguments.k_splits == 1) {
    ptx::sync_threads(kMathBarrier, Config::kMathThreads);
    write_tile<Config, 1>(arguments, shared, work);
    return;
  }
  ptx::cluster_arrive();
  ptx::cluster_wait();
  if (arguments.k_splits == 2) write_tile<Config, 2>(arguments, shared, work);
  if (arguments.k_splits == 4) write_tile<Config, 4>(arguments, shared, work);
  if (arguments.k_splits == 8) write_tile<Config, 8>(arguments, shared, work);
  ptx::cluster_arrive_relaxed();
  ptx::cluster_wait();
}

// Two blocks fit on an SM, so that the next launch can fetch its weights beside this one.
template <class Config>
__global__ __launch_bounds__(Config::kThreads,
                             2) void low_latency_gemm(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::uint8_t shared[];
  const Seat seat(Config::kWarpsPerTile);
  const Ring<Config> ring(ptx::shared_address(shared), arguments.schedule.shared);
  prefetch_maps<Config>(arguments);
  const TileIndex tile = arguments.schedule.order.at(static_cast<int>(__clusterIdx().x));
  const Work work{tile.row * Config::kTileM, tile.column * Config::kTileN,
                  arguments.split_begins[cluster_rank()], arguments.split_begins[cluster_rank() + 1]};
  ask_for_first_weights<Config>(arguments, ring.shared(), work);
  ring.set_up(1);
  if (seat.warp >= Config::kMathThreads / 32) {
    // These warps end early: a cluster's barrier counts only the threads that are left.
    run_loaders(arguments, ring, seat.warp, [&](auto loader) { loader.load(work, true); });
  } else {
    compute_sums(arguments, ring, seat, work);
    reduce_and_write<Config>(arguments, ring.shared(), work);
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

Kernel low_latency_kernel_for(int shape_index, const GemmProblem& problem) {
  return find_kernel<Family>(shape_index, problem);
}

}  // namespace fp8bench::hopper
