// Sends each token to its experts' rows. A block takes one segment of one token, and reads it once.
#include "kernels/refusals.hpp"
#include "kernels/routing/sort.cuh"
#include "kernels/routing/tokens.cuh"

namespace fp8bench::routing {
namespace {

using Places = int[kMaxTopK];

template <class Visit>
__device__ void for_each_row(const Arguments& arguments, const Places& places, Visit visit) {
  for (int slot = 0; slot < arguments.problem.routing.top_k; ++slot) {
    if (places[slot] != kElsewhere) visit(int64_t{places[slot]});
  }
}

// Values that are FP8 already, in pieces of one `Word`.
template <class Word>
class Copied {
 public:
  __device__ Copied(const Arguments& arguments, int64_t token, int segment)
      : arguments_(arguments), token_(token), first_(int64_t{segment} * kSegmentColumns) {}

  __device__ void load() {}

  __device__ void store(const Places& places) const {
    const QuantizeProblem& tokens = arguments_.problem.tokens;
    const DispatchBuffers& buffers = arguments_.buffers;
    const int64_t end = min(first_ + kSegmentColumns, tokens.fp8.columns);
    for (int64_t column = first_ + threadIdx.x * sizeof(Word); column < end;
         column += kThreads * sizeof(Word)) {
      const Word word = __ldcg(
          reinterpret_cast<const Word*>(buffers.tokens.fp8 + token_ * tokens.fp8.strides.row + column));
      for_each_row(arguments_, places, [&](int64_t row) {
        *reinterpret_cast<Word*>(buffers.rows + row * tokens.fp8.strides.row + column) = word;
      });
    }
    if (first_ > 0) return;
    const bool shared = tokens.fp8.scaling.is_tensor();
    const Strides from = tokens.fp8.scale_strides, to = arguments_.problem.row_scale_strides;
    const Scaling& scaling = tokens.fp8.scaling;
    const int64_t count =
        scaling.is_group() ? (tokens.fp8.columns + scaling.columns - 1) >> scaling.column_shift() : 1;
    for (int64_t index = threadIdx.x; index < count && !shared; index += kThreads) {
      const float scale =
          __ldcg(static_cast<const float*>(buffers.tokens.scales) + token_ * from.row + index * from.column);
      for_each_row(arguments_, places,
                   [&](int64_t row) { buffers.row_scales[row * to.row + index * to.column] = scale; });
    }
  }

 private:
  const Arguments& arguments_;
  int64_t token_;
  int64_t first_;
};

// Wide values, which it quantizes.
template <WideType kWide>
class Quantized {
 public:
  __device__ Quantized(const Arguments& arguments, int64_t token, int segment)
      : arguments_(arguments),
        token_(token),
        from_(static_cast<const std::uint16_t*>(arguments.buffers.tokens.wide) +
              token * arguments.problem.tokens.wide_stride),
        first_(segment * kSegmentColumns + static_cast<int>(threadIdx.x) * kVectorElements) {}

  __device__ void load() {
#pragma unroll
    for (int i = 0; i < kThreadVectors; ++i) {
      vectors_[i] = {};
      if (has(i)) ptx::load_words(vectors_[i].word, from_ + column(i), ptx::l2_policy(true));
    }
  }

  __device__ void store(const Places& places) {
    const int lane = static_cast<int>(threadIdx.x) % kGroupLanes;
    const quantizer::Scale scale = encode_groups<kWide>(arguments_.rule, vectors_);
    store_scale(places, lane, scale.stored);
    for_each_row(arguments_, places, [&](int64_t row) {
      std::uint8_t* bytes = arguments_.buffers.rows + row * arguments_.problem.tokens.fp8.strides.row;
#pragma unroll
      for (int i = 0; i < kThreadVectors; ++i) {
        if (has(i)) *reinterpret_cast<uint2*>(bytes + column(i)) = {vectors_[i].word[0], vectors_[i].word[1]};
      }
    });
  }

 private:
  // The lanes of a group each have one of its four scales, and share out the rows.
  __device__ void store_scale(const Places& places, int lane, float scale) const {
    const int group = column(lane % kThreadVectors) / kScaleBlock;
    if (group * kScaleBlock >= arguments_.problem.tokens.fp8.columns) return;
    if (arguments_.workspace.keeps_scales) {
      if (lane < kThreadVectors) arguments_.kept_scales(token_)[group] = scale;
      return;
    }
    const Strides to = arguments_.problem.row_scale_strides;
    for (int slot = lane / kThreadVectors; slot < arguments_.problem.routing.top_k;
         slot += kGroupLanes / kThreadVectors) {
      if (places[slot] != kElsewhere)
        arguments_.buffers.row_scales[places[slot] * to.row + group * to.column] = scale;
    }
  }

  [[nodiscard]] __device__ int column(int vector) const {
    return first_ + vector * kThreads * kVectorElements;
  }
  [[nodiscard]] __device__ bool has(int vector) const {
    return column(vector) < arguments_.problem.tokens.fp8.columns;
  }

  const Arguments& arguments_;
  int64_t token_;
  const std::uint16_t* from_;
  int first_;
  quantizer::Words<4> vectors_[kThreadVectors];
};

// Where nothing was sorted beforehand, the last blocks find the offsets, a warp for each expert.
__device__ void write_offsets(const Arguments& arguments, unsigned block) {
  const FewPicks picks(arguments);
  const auto expert = static_cast<int>(block * kWarps + threadIdx.x / 32);
  const int end = min(picks.before(expert + 1, 0), arguments.capacity);
  if (threadIdx.x % 32 == 0 && expert < arguments.problem.routing.experts)
    arguments.buffers.offsets[expert] = end;
}

template <class Segment>
__global__ __launch_bounds__(kThreads) void dispatch(const __grid_constant__ Arguments arguments) {
  __shared__ Places places;
  const RoutingProblem& routing = arguments.problem.routing;
  const DispatchBuffers& buffers = arguments.buffers;
  const auto token = static_cast<int>(blockIdx.x / arguments.segments);
  const auto part = static_cast<int>(blockIdx.x % arguments.segments), thread = static_cast<int>(threadIdx.x);
  const int first_pick = token * routing.top_k;
  const bool sorted = arguments.sort.runs > 0;
  Segment segment(arguments, token, part);
  // Behind a sort, x is older than the previous kernel. But of many tokens, those with no expert here are
  // never read.
  const bool loads_early = sorted && !arguments.sort.counts_first;
  if (loads_early) segment.load();
  quantizer::take_turn_in_stream();
  copy_tensor_scale(arguments);
  if (token >= routing.tokens)
    return write_offsets(arguments, blockIdx.x - routing.tokens * arguments.segments);

  const bool has_slot = thread < routing.top_k;
  const float weight = has_slot && !sorted ? __ldcg(buffers.weights + first_pick + thread) : 0;
  if (!sorted) {
    segment.load();
    const FewPicks picks(arguments);
    for (int slot = thread / 32; slot < routing.top_k; slot += kWarps) {
      const int expert = picks.expert_of(first_pick + slot);
      const int place = arguments.place_if(expert < routing.experts, picks.before(expert, first_pick + slot));
      if (thread % 32 == 0) places[slot] = place;
    }
    __syncthreads();
  } else {
    const int place = has_slot ? places[thread] = __ldcg(buffers.places + first_pick + thread) : kElsewhere;
    if (__syncthreads_or(place != kElsewhere) == 0) return;
    if (!loads_early) segment.load();
  }
  if (has_slot && part == 0 && !sorted) arguments.label_row(places[thread], first_pick + thread, weight);
  segment.store(places);
}

auto kernel_for(const DispatchProblem& problem) {
  const QuantizeProblem& tokens = problem.tokens;
  if (!problem.copies_values)
    return tokens.wide == WideType::bf16 ? quantize_tokens<WideType::bf16> : quantize_tokens<WideType::fp16>;
  if (problem.quantizes)
    return tokens.wide == WideType::bf16 ? dispatch<Quantized<WideType::bf16>>
                                         : dispatch<Quantized<WideType::fp16>>;
  const bool whole_vectors =
      tokens.fp8.aligned && (tokens.fp8.columns | tokens.fp8.strides.row) % sizeof(uint4) == 0;
  return whole_vectors ? dispatch<Copied<uint4>> : dispatch<Copied<std::uint8_t>>;
}

__global__ __launch_bounds__(kThreads) void pick_floats(const PickedFloats floats) {
  const int64_t at = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  quantizer::take_turn_in_stream();
  if (at >= floats.count) return;
  const int index = __ldcg(floats.indices + at);
  floats.to[at] = __ldcg(index < 0 ? floats.otherwise + at : floats.from + index);
}

Grid grid_of(int64_t blocks, const LaunchOptions& options) {
  return {.blocks = dim3(static_cast<unsigned>(blocks)),
          .threads = kThreads,
          .dependent = launches_dependently(options)};
}

}  // namespace
}  // namespace fp8bench::routing

namespace fp8bench {

Launch dispatch_launch(const DispatchProblem& problem, const DispatchBuffers& buffers,
                       const LaunchOptions& options) {
  using namespace routing;
  const Offer<QuantizeVariant> offer = dispatch_offer(problem, options.device);
  if (!offer.refusal.empty()) throw not_offered(offer.variant.name, offer.refusal);
  const Arguments arguments{
      problem,
      buffers,
      quantizer::ScaleRule(problem.tokens),
      SortPlan(problem.routing),
      Workspace(problem),
      static_cast<int>(problem.routing.picks()),
      static_cast<int>(problem.routing.capacity()),
      static_cast<unsigned>(std::max<int64_t>(ceil_div(problem.tokens.fp8.columns, kSegmentColumns), 1))};
  const SortPlan& sort = arguments.sort;
  const Grid runs = grid_of(sort.runs, options);
  const Operand& tokens = problem.tokens.fp8;
  const int64_t blocks =
      problem.copies_values
          ? tokens.rows * arguments.segments + (sort.runs > 0 ? 0 : ceil_div(problem.routing.experts, kWarps))
          : ceil_div(tokens.rows * ceil_div(tokens.columns, kPieceColumns), kWarps);
  const Grid grid = grid_of(blocks, options);
  const Grid of_scales = grid_of(
      ceil_div(arguments.capacity, kThreads) * ceil_div(tokens.grid().columns, kGatheredScales), options);
  return [=, kernel = kernel_for(problem)](cudaStream_t stream) {
    if (arguments.sort.counts_first) enqueue(count_picks, runs, stream, arguments);
    if (arguments.sort.runs > 0) enqueue(place_picks, runs, stream, arguments);
    if (problem.copies_values || problem.quantizes) enqueue(kernel, grid, stream, arguments);
    if (!problem.copies_values || arguments.workspace.keeps_scales)
      enqueue(gather_scales, of_scales, stream, arguments);
  };
}

Launch pick_launch(const PickedFloats& floats, const LaunchOptions& options) {
  const Grid grid = routing::grid_of(ceil_div(floats.count, routing::kThreads), options);
  return [=](cudaStream_t stream) {
    if (floats.count > 0) enqueue(routing::pick_floats, grid, stream, floats);
  };
}

}  // namespace fp8bench
