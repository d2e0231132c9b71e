// The fused quantizer for any width, type and alignment. A block sweeps its row once for each reduction and
// once more for the bytes, and works out the values anew each time.
#pragma once

#include "kernels/fused/scaling.cuh"
#include "kernels/fused/values.cuh"

namespace fp8bench::fused {

class LoopedRow {
 public:
  static constexpr int kCount = 4;
  using Four = float[kCount];

  // An empty tensor has one block, for its scale.
  __device__ explicit LoopedRow(const Arguments& arguments)
      : task_(arguments.task),
        buffers_(arguments.buffers),
        type_(task_.wide),
        columns_(blockIdx.x < task_.rows ? task_.columns : 0),
        corner_(blockIdx.x * task_.wide_stride) {}

  // Whole warps call `visit(column)` for each four columns, and so past the end too.
  template <class Visit>
  __device__ void sweep(Visit visit) const {
    for (int64_t column = threadIdx.x * kCount; column < round_up(columns_, 32 * kCount);
         column += blockDim.x * kCount)
      visit(column);
  }

  __device__ void find_inverse_rms(bool stores_residual) {
    double squares = 0;  // a long row would drift in fp32
    sweep([&](int64_t column) {
      Four z;
      load_z(column, z, stores_residual);
      for (const float value : z) squares += value * value;
    });
    inverse_ =
        inverse_rms(task_.fusion, sum_of_block(static_cast<float>(squares)) / static_cast<float>(columns_));
  }

  __device__ void produce(const RowScaling<false>& scaling, int64_t column, Four& values) const {
    Four other = {};
    if (task_.producer == Producer::rmsnorm) {
      load_z(column, values, false);
      load(buffers_.weight, 0, 1, column, other);
      return normalize(task_.fusion, type_, inverse_, other, values);
    }
    const GateLayout layout = task_.fusion.gate_layout;
    const int step = layout == GateLayout::interleaved ? 2 : 1;
    const int64_t second = layout == GateLayout::interleaved ? 1 : columns_;
    load(buffers_.result.wide, corner_ + (layout == GateLayout::up_first ? second : 0), step, column, values);
    if (task_.fusion.activation_inputs() == 2)
      load(buffers_.result.wide, corner_ + (layout == GateLayout::up_first ? 0 : second), step, column,
           other);
    scaling.weigh_input(values, other);
    swiglu(task_.fusion, type_, values, other);
  }

  __device__ void store(int64_t column, std::uint32_t word) const {
    const auto bytes = static_cast<int>(min(columns_ - column, int64_t{kCount}));
    if (bytes > 0)
      quantizer::store_ragged<1>(buffers_.result.fp8 + blockIdx.x * task_.fp8_stride + column, {word}, bytes);
  }

 private:
  __device__ void load(const void* from, int64_t first, int step, int64_t column, Four& values) const {
    const float* four = static_cast<const float*>(from) + first + column;
    if (type_ == WideType::fp32 && step == 1 && column + kCount <= columns_ &&
        reinterpret_cast<std::uintptr_t>(four) % sizeof(float4) == 0) {
      const float4 all = *reinterpret_cast<const float4*>(four);
      values[0] = all.x, values[1] = all.y, values[2] = all.z, values[3] = all.w;
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      values[i] = column + i < columns_ ? load_wide(type_, from, first + (column + i) * step) : 0.0F;
  }

  __device__ void load_z(int64_t column, Four& z, bool stores) const {
    load(buffers_.result.wide, corner_, 1, column, z);
    if (!task_.fusion.residual) return;
    Four residual;
    load(buffers_.residual, corner_, 1, column, residual);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      z[i] += residual[i];
      if (stores && column + i < columns_)
        store_wide(type_, buffers_.residual_out, corner_ + column + i, z[i]);
    }
    round_if(task_.fusion.rounding == Rounding::each, type_, z);
  }

  const Task& task_;
  const FusedBuffers& buffers_;
  WideType type_;
  int64_t columns_;
  int64_t corner_;
  float inverse_ = 0;
};

__global__ __launch_bounds__(quantizer::kMaxThreads) void fused_looped(
    const __grid_constant__ Arguments arguments) {
  LoopedRow row(arguments);
  RowScaling<false> scaling(arguments, blockIdx.x);
  arguments.start_next_if_bridging();
  quantizer::take_turn_in_stream();
  scaling.pad_tiled_scales();
  if (arguments.lacks(blockIdx.x)) return;
  scaling.load();
  if (arguments.task.producer == Producer::rmsnorm) row.find_inverse_rms(!arguments.measuring);
  LoopedRow::Four values;
  float factor = 0;
  if (scaling.needs_amax()) {
    Amax own = 0;
    row.sweep([&](int64_t column) {
      row.produce(scaling, column, values);
      own = max(own, amax_of(values));
    });
    factor = scaling.of_block(own);
    if (arguments.measuring) return;
  } else if (!scaling.by_group()) {
    factor = scaling.of_tensor();
  }
  row.sweep([&](int64_t column) {
    row.produce(scaling, column, values);
    if (scaling.by_group()) {
      const int lanes = scaling.group_lanes(LoopedRow::kCount);
      factor = scaling.of_group(quantizer::amax_of_lanes(amax_of(values), lanes), threadIdx.x % lanes == 0,
                                column);
    }
    for (float& value : values) value *= factor;
    row.store(column, quantizer::to_fp8x4(arguments.rule.encoding(), values));
  });
}

}  // namespace fp8bench::fused
