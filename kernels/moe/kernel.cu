// A whole expert layer in one launch. With few tokens its time goes into reading the weights, so those never
// wait: a block asks for them as soon as it knows the routing, and for the second product's while the first
// is still being worked on.
//
// Warps: two math warpgroups, and the dealer (dealer.cuh). The math threads sort the picks (routes.cuh). For
// each job (jobs.cuh) they then fetch x (x_rows.cuh), multiply (products.cuh), and do what the job completes:
// the sum of a split K (runs.cuh), a SwiGLU (swiglu.cuh) or the weighted sum (sums.cuh). Which block does
// what depends on timing, but the order of every sum is fixed.
#include "kernels/gemm/hopper/host.hpp"
#include "kernels/moe/sums.cuh"
#include "kernels/moe/swiglu.cuh"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace moe {
namespace {

// `scratch` is where x lies during a product.
template <class Kind>
__device__ void do_jobs(const Arguments& arguments, const Routes& routes, Ring ring, const Seat& seat,
                        Queue queue, uint32_t* scratch) {
  Job job = queue.pop<Job>();
  for (; job.product == 0; job = queue.pop<Job>()) {
    const Tile tile = first_tile<0>(arguments, routes, job);
    multiply<Kind, 0>(arguments, routes, ring, seat, queue, job, tile);
    if (add_runs<Kind, 0>(arguments, job, tile, scratch))
      activate_if_complete<Kind>(arguments, routes, job, tile, scratch);
    __syncwarp();
  }
  for (; job.product == 1; job = queue.pop<Job>()) {
    const Tile tile = first_tile<1>(arguments, routes, job);
    multiply<Kind, 1>(arguments, routes, ring, seat, queue, job, tile);
    if (add_runs<Kind, 1>(arguments, job, tile, scratch))
      add_complete_tokens<Kind::kWide>(arguments, routes, tile);
    __syncwarp();
  }
}

// Brings the block's share of the wide tokens to L2, before the loads of w fill the queues to memory.
__device__ void prefetch_tokens(const Arguments& arguments, int lane) {
  constexpr int kLineValues = 64;
#pragma unroll 1
  for (int64_t token = blockIdx.x; token < arguments.combine.routing.tokens; token += gridDim.x) {
#pragma unroll 1
    for (int64_t column = lane * kLineValues; column < arguments.combine.columns; column += 32 * kLineValues)
      ptx::prefetch_line(arguments.wide_tokens + token * arguments.wide_stride + column);
  }
}

// One warp of each block clears its share of the mailbox whose turn it is not.
__device__ void clear_other_mail(const Arguments& arguments, int turn, int lane) {
  auto* mail = reinterpret_cast<uint4*>(arguments.hidden_mail(1 - turn, 0));
#pragma unroll 1
  for (int index = static_cast<int>(blockIdx.x) * 32 + lane; index < arguments.plan.hidden_words / 4;
       index += static_cast<int>(gridDim.x) * 32)
    mail[index] = {};
}

// For the dealer's warp.
__device__ void set_up(const Arguments& arguments, const Ring& ring, const Queue& queue, int lane) {
  if (lane < 2) ptx::prefetch_map(arguments.gemms[lane].w_maps.whole);
  if (lane < Stages::kMaxStages) {
    ptx::barrier_init(ring.full(lane), 1);
    ptx::barrier_init(ring.empty(lane), kMathWarps * hopper::kArrivingLanes);
  }
  queue.set_up(lane);
}

template <class Kind>
__global__ __launch_bounds__(kThreads, 1) void expert_layer(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) std::uint8_t shared[];
  __shared__ Routes routes;
  const Seat seat(16);
  const Ring ring(ptx::shared_address(shared) + Stages::kOffset, Stages::ring());
  const Queue queue(ring.shared() + Stages::kQueueOffset);
  // Behind a quantizer, all but the tokens is older than the previous kernel.
  constexpr bool kQuantizes = Kind::kScaled;
  const bool is_math = seat.warp < kMathWarps;
  Sorter sorter(arguments, routes);
  if (kQuantizes) quantizer::take_turn_in_stream();
  sorter.load_picks();
  const bool claims = threadIdx.x == kMathThreads;
  const unsigned word = claims ? Claim::from(arguments.workspace + kJobsClaimed).word : 0;
  if (!is_math) {
    set_up(arguments, ring, queue, seat.lane);
    if (kQuantizes) prefetch_tokens(arguments, seat.lane);
  }
  sorter.find_groups();
  if (claims) routes.turn = Claim{word}.turn();
  __syncthreads();
  if (is_math) {
    sorter.find_places();
    if (!kQuantizes) quantizer::take_turn_in_stream();
    clear_tokens_without_rows(arguments, routes);
    do_jobs<Kind>(arguments, routes, ring, seat, queue, reinterpret_cast<uint32_t*>(shared));
  } else {
    const Claim claim{held(word)};
    if (ptx::elect_one()) Dealer<Kind::kScaled>(arguments, routes, ring, queue).deal(claim);
    __syncwarp();
    clear_other_mail(arguments, claim.turn(), seat.lane);
  }
}

template <bool kScaled>
auto kernel_for(WideType type) {
  return type == WideType::bf16 ? expert_layer<Kind<kScaled, WideType::bf16>>
                                : expert_layer<Kind<kScaled, WideType::fp16>>;
}

Arguments arguments_for(const MoeProblem& problem, const MoeBuffers& buffers, const DeviceLimits& device) {
  using hopper::grouped::gemm_of;
  const QuantizeProblem& tokens = problem.dispatch.tokens;
  Product gate_up = problem.gate_up.gemm;
  gate_up.x = tokens.fp8;
  GemmBuffers of_gate_up = buffers.gate_up;
  of_gate_up.x = buffers.tokens.fp8;
  of_gate_up.x_scales = static_cast<const float*>(buffers.tokens.scales);
  return {.workspace = static_cast<unsigned*>(buffers.workspace),
          .by_top_k = Divisor(problem.combine.routing.top_k),
          .layer = buffers.combine,
          .combine = problem.combine,
          .picks = static_cast<int>(problem.combine.routing.picks()),
          .capacity = static_cast<int>(problem.combine.routing.capacity()),
          .plan = Plan(problem, device),
          .accumulates = promotion_of(gate_up) == Promotion::none,
          .hidden_by_row = problem.swiglu.result.fp8.scaling.is_row(),
          .hidden_is_static = problem.swiglu.result.static_scale,
          .wide_tokens = static_cast<const std::uint16_t*>(buffers.tokens.wide),
          .wide_stride = tokens.wide_stride,
          .rule = quantizer::ScaleRule(tokens),
          .gemms = {gemm_of(gate_up, of_gate_up), gemm_of(problem.down.gemm, buffers.down)},
          .gating = {problem.swiglu, buffers.swiglu}};
}

}  // namespace
}  // namespace moe

Launch moe_launch(const MoeProblem& problem, const MoeBuffers& buffers, const LaunchOptions& options) {
  using namespace moe;
  const Offer<MoeVariant> offer = moe_offer(problem, options.device);
  if (!offer.refusal.empty()) throw not_offered(offer.variant.name, offer.refusal);
  const auto kernel = problem.gate_up.gemm.block_scaled() ? kernel_for<true>(problem.combine.type)
                                                          : kernel_for<false>(problem.combine.type);
  const Grid grid{.blocks = dim3(options.device.sm_count),
                  .threads = kThreads,
                  .shared_bytes = Stages::kOffset + Stages::kEnd,
                  .dependent = launches_dependently(options)};
  allow_shared_bytes(kernel, grid.shared_bytes);
  return [=, arguments = arguments_for(problem, buffers, options.device)](cudaStream_t stream) {
    enqueue(kernel, grid, stream, arguments);
  };
}

}  // namespace fp8bench
