// From a block's values to their scales, for both fused kernels.
#pragma once

#include "kernels/fused/plan.hpp"
#include "kernels/fused/values.cuh"
#include "kernels/quantize/meeting.cuh"
#include "kernels/quantize/recipe.cuh"

namespace fp8bench::fused {

using quantizer::Amax;

// What the kernels read of a problem. It is no larger than it must be, since each further line of the
// constant cache costs a launch on few rows up to 0.2 µs.
struct Task {
  Producer producer;
  bool bridges;
  WideType wide;
  Fp8Format format;
  bool by_row;
  bool by_group;
  bool static_scale;
  Fusion fusion;
  std::int16_t group_size;
  bool mx;
  bool tiled;
  int64_t rows;
  int64_t columns;
  int64_t scales_per_row;  // 0 where all rows share one
  int64_t scales_per_group;
  int64_t wide_stride;
  int64_t fp8_stride;

  explicit Task(const FusedProblem& problem) : Task(problem, problem.result, problem.result.fp8) {}

  [[nodiscard]] constexpr ScaleIndex scale_index() const { return {scales_per_row, scales_per_group, tiled}; }

 private:
  Task(const FusedProblem& problem, const QuantizeProblem& result, const Operand& fp8)
      : producer(problem.producer),
        bridges(problem.bridges),
        wide(result.wide),
        format(result.format()),
        by_row(fp8.scaling.is_row()),
        by_group(fp8.scaling.is_group()),
        static_scale(result.static_scale),
        fusion(problem.fusion),
        group_size(static_cast<std::int16_t>(by_group ? fp8.scaling.columns : kScaleBlock)),
        mx(fp8.is_mx()),
        tiled(fp8.has_tiled_scales()),
        rows(fp8.rows),
        columns(fp8.columns),
        scales_per_row(fp8.scaling.varies_by_row() ? fp8.scale_strides.row : 0),
        scales_per_group(fp8.scale_strides.column),
        wide_stride(result.wide_stride),
        fp8_stride(fp8.strides.row) {}
};

struct Arguments {
  Task task;
  FusedBuffers buffers;
  quantizer::ScaleRule rule;
  quantizer::AmaxTable table;
  unsigned segments = 1;
  unsigned row_threads = 0;
  unsigned block_rows = 1;
  float inverse_columns = 0;
  int group_shift = 0;
  bool meets = false;
  bool measuring = false;  // this launch only adds its amax to the table

  // Where this holds, a kernel is spared some tests, which take 0.15 µs of a launch on few rows.
  [[nodiscard]] bool is_plain() const {
    return !meets && block_rows == 1 && buffers.row_count == nullptr && buffers.row_weights == nullptr;
  }
  // Comes before the wait for the previous kernel.
  __device__ void start_next_if_bridging() const {
    if (task.bridges) ptx::let_next_kernel_start();
  }
  // Comes after it.
  [[nodiscard]] __device__ bool lacks(int64_t row) const {
    return (block_rows > 1 && row >= task.rows) ||
           (buffers.row_count != nullptr && row >= __ldcg(buffers.row_count));
  }
};

template <int kCount>
__device__ Amax amax_of(const float (&values)[kCount]) {
  float largest = 0;
#pragma unroll
  for (const float value : values) largest = fmaxf(largest, fabsf(value));
  return __float_as_uint(largest);
}

// Every thread gets the same bits. Call it once in a kernel.
__device__ inline float sum_of_block(float value) {
  __shared__ float of_warp[quantizer::kMaxThreads / 32];
  const auto sum_of_warp = [](float own) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0U, own, distance);
    return own;
  };
  const unsigned lane = threadIdx.x % 32;
  value = sum_of_warp(value);
  if (lane == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return sum_of_warp(lane < blockDim.x / 32 ? of_warp[lane] : 0.0F);
}

// Finds and stores one row's scales. Each call gives the factor that takes values to FP8's range: an
// approximate reciprocal, whatever the recipe, since the values are approximate too.
template <bool kPlain>
class RowScaling {
 public:
  __device__ RowScaling(const Arguments& arguments, int64_t row)
      : arguments_(arguments),
        task_(arguments.task),
        scales_(static_cast<float*>(arguments.buffers.result.scales) + row * task_.scales_per_row),
        row_(static_cast<unsigned>(row)) {}

  [[nodiscard]] __device__ bool by_group() const { return task_.by_group; }
  [[nodiscard]] __device__ bool needs_amax() const { return arguments_.measuring || meets() || task_.by_row; }

  // Starts to fetch the row's weight, and a static scale, the amax that the launch before measured or the
  // meeting's turn.
  __device__ void load() {
    if (is_weighted()) weight_ = __ldcg(arguments_.buffers.row_weights + row_);
    if (meets() && threadIdx.x < 32) known_ = meeting().turn();
    if (task_.by_row || task_.by_group || arguments_.measuring || meets()) return;
    known_ = task_.static_scale ? __float_as_uint(__ldcg(scales_)) : arguments_.table.at(0);
  }

  // After load().
  template <int kCount>
  __device__ void weigh_input(float (&gate)[kCount], float (&up)[kCount]) const {
    if (is_weighted()) fused::weigh_input(task_.fusion, weight_, gate, up);
  }

  [[nodiscard]] __device__ float of_tensor() const {
    if (task_.static_scale) return take_of_tensor(__uint_as_float(known_));
    arguments_.table.end_turn();
    return take_of_tensor(arguments_.rule.near_scale_for(known_));
  }

  // From every thread, where needs_amax().
  [[nodiscard]] __device__ float of_block(Amax own) const {
    const Amax amax = quantizer::amax_of_block(own);
    if (meets()) {
      meeting().tell(known_, amax);
      return take_of_tensor(arguments_.rule.near_scale_for(meeting().largest(known_, amax)));
    }
    if (!arguments_.measuring) return take(amax, threadIdx.x == 0, 0);
    if (threadIdx.x == 0) arguments_.table.add(arguments_.table.turn(), 0, amax, blockIdx.x == 0);
    return 0;
  }

  // In place of all else, for a row that is not there.
  __device__ void sit_out() const {
    if (meets() && threadIdx.x == 0) meeting().tell(meeting().turn(), 0);
    pad_tiled_scales();
  }

  // Lanes that each hold `count` values of the row.
  [[nodiscard]] __device__ int group_lanes(int count) const { return task_.group_size / count; }

  // The group at `column` may lie past the row's end.
  template <class Index>
  [[nodiscard]] __device__ float of_group(Amax amax, bool stores, Index column) const {
    if (!task_.mx)
      return take(amax, stores && column < task_.columns,
                  (column >> arguments_.group_shift) * task_.scales_per_group);
    const float scale = arguments_.rule.near_scale_for(amax);
    const ScaleIndex index = task_.scale_index();
    if (stores && column < task_.columns)
      mx_scales()[index.of_row(row_) + index.of_column(column / kMxGroup)] = byte_of_scale(scale);
    return factor_for(scale);
  }

  // From every thread of the grid, after the wait for the previous kernel.
  __device__ void pad_tiled_scales() const {
    if (task_.tiled)
      clear_padding(mx_scales(), task_.scale_index(), {task_.rows, ceil_div(task_.columns, kMxGroup)});
  }

 private:
  [[nodiscard]] __device__ std::uint8_t* mx_scales() const {
    return static_cast<std::uint8_t*>(arguments_.buffers.result.scales);
  }
  [[nodiscard]] __device__ bool meets() const { return !kPlain && arguments_.meets; }
  // An empty tensor has a block too.
  [[nodiscard]] __device__ bool is_weighted() const {
    return !kPlain && arguments_.buffers.row_weights != nullptr && task_.rows > 0;
  }
  [[nodiscard]] __device__ quantizer::Meeting<kMostMeetingBlocks> meeting() const {
    return quantizer::Meeting<kMostMeetingBlocks>(arguments_.buffers.result.workspace);
  }

  [[nodiscard]] __device__ float take_of_tensor(float scale) const {
    if (!task_.static_scale && blockIdx.x == 0 && threadIdx.x == 0) *scales_ = scale;
    if (is_weighted() && threadIdx.x == 0)
      arguments_.buffers.weighted_scales[row_] = scale * output_weight(task_.fusion, weight_);
    return factor_for(scale);
  }

  [[nodiscard]] __device__ float take(Amax amax, bool stores, int64_t index) const {
    const float scale = arguments_.rule.near_scale_for(amax);
    if (stores) scales_[index] = scale;
    if (stores && is_weighted())
      arguments_.buffers.weighted_scales[row_ + index] = scale * output_weight(task_.fusion, weight_);
    return factor_for(scale);
  }

  const Arguments& arguments_;
  const Task& task_;
  float* scales_;
  unsigned row_;
  std::uint32_t known_ = 0;
  float weight_ = 0;
};

}  // namespace fp8bench::fused
