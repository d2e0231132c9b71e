// Finishes a warp's 16 rows of the persistent kernel's output where strip_writer.cuh cannot: for fp32 and
// FP8, with a `c`, and for rows that the copy engine cannot address.
//
// The sums pass through the warp's strips, a chunk of columns at a time, so that neighbouring lanes have
// neighbouring columns. One copy of the code serves all chunks.
#pragma once

#include "kernels/gemm/hopper/tile_scaling.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench::hopper {

// The part of one tile.
template <class Config>
class WarpRows {
 public:
  using Sums = float[Config::kSums];

  __device__ WarpRows(const Arguments& arguments, uint32_t strips, const Seat& seat, const Work& work,
                      const TileScaling<Config>& scaling)
      : arguments_(arguments),
        scaling_(scaling),
        strips_(strips),
        w_scales_(Config::kScalesAtEnd ? scaling.share_w_scales() : 0),
        rows_(arguments.m - work.m - seat.first_row),
        columns_(min(Config::kTileN, arguments.n - work.n)),
        first_column_(work.n),
        corner_(first_of_row<Config>(arguments, work.m + seat.first_row) + work.n) {}

  __device__ void write(const Sums& sums) {
    if (rows_ <= 0) return;
    const float factor = output().factor();
#pragma unroll 1
    for (int first = 0; first < columns_; first += kChunk) {
      lane_ = ptx::lane_id();  // anew, or all that follows from it would stay in registers
      __syncwarp();
      stage(first, sums);
      __syncwarp();
      if (output().in_fours()) {
#pragma unroll 1
        for (int top = 0; top < kStripRows; top += kTurns * kRowsAtOnce)
          write_fours(top + lane_ / kRowLanes, first, factor);
      } else {
        write_elements(first, factor);
      }
    }
  }

 private:
  // Ping-pong tiles have few registers left beside their sums.
  static constexpr int kChunk = Config::kPingpong ? 32 : 32 * Config::kStripsPerWarp;
  static constexpr int kRowLanes = kChunk / 4;
  static constexpr int kRowsAtOnce = 32 / kRowLanes;
  static constexpr int kTurns = kStripRows / kRowsAtOnce / (Config::kPingpong ? 2 : 1);
  static constexpr int kElementRows = Config::kPingpong ? 4 : 8;

  [[nodiscard]] __device__ const Output& output() const { return arguments_.output; }

  [[nodiscard]] __device__ uint32_t address(int row, int column) const {
    return strips_ + (row * kChunk + (column ^ (row % 4 * 8))) * 4;
  }

  // A chain of tests, since registers cannot be indexed at run time.
  template <int kFirst = 0>
  __device__ void stage(int first, const Sums& sums) const {
    if constexpr (kFirst + kChunk < Config::kTileN) {
      if (first > kFirst) return stage<kFirst + kChunk>(first, sums);
    }
#pragma unroll
    for (int column = 0; column < std::min(int{kChunk}, Config::kTileN - kFirst); column += 8) {
      const float* four = sums + (kFirst + column) / 2;
      ptx::store_float2(address(lane_ / 4, column + lane_ % 4 * 2), four[0], four[1]);
      ptx::store_float2(address(lane_ / 4 + 8, column + lane_ % 4 * 2), four[2], four[3]);
    }
  }

  [[nodiscard]] __device__ float bias(int column) const {
    return bias_value(arguments_, load_bias_bits(arguments_, first_column_ + column));
  }

  static __device__ float finished(float sum, float x_scale, float w_scale, float addend) {
    return Config::kScalesAtEnd ? fmaf(sum, x_scale * w_scale, addend) : sum + addend;
  }

  __device__ void write_fours(int top, int first, float factor) const {
    const int within = lane_ % kRowLanes * 4;
    const int column = min(first + within, Config::kTileN - 4);
    const Places places{corner_ + top * arguments_.out_stride + column, kRowsAtOnce * arguments_.out_stride,
                        first + within < columns_ ? (rows_ - top + kRowsAtOnce - 1) / kRowsAtOnce : 0};
    float4 fours[kTurns];
    output().load_c(fours, places);
    if (arguments_.buffers.bias != nullptr) {
      const float4 biases{bias(column), bias(column + 1), bias(column + 2), bias(column + 3)};
#pragma unroll
      for (float4& c : fours) c = {biases.x + c.x, biases.y + c.y, biases.z + c.z, biases.w + c.w};
    }
    const float4 w = Config::kScalesAtEnd ? ptx::load_float4(w_scales_ + column * 4) : float4{};
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int row = top + turn * kRowsAtOnce;
      const float4 sum = ptx::load_float4(address(row, within)), addend = fours[turn];
      const float x = scaling_.x_scale(row);
      fours[turn] = {finished(sum.x, x, w.x, addend.x), finished(sum.y, x, w.y, addend.y),
                     finished(sum.z, x, w.z, addend.z), finished(sum.w, x, w.w, addend.w)};
    }
    output().store(fours, factor, places);
  }

  // A lane to a column.
  __device__ void write_elements(int first, float factor) const {
#pragma unroll 1
    for (int within = lane_; within < kChunk; within += 32) {
      const int column = min(first + within, Config::kTileN - 1);
      const int rows = first + within < columns_ ? rows_ : 0;
      const float w = Config::kScalesAtEnd ? ptx::load_float(w_scales_ + column * 4) : 0,
                  own_bias = bias(column);
#pragma unroll 1
      for (int top = 0; top < kStripRows; top += kElementRows) {
        const Places places{corner_ + top * arguments_.out_stride + column, arguments_.out_stride,
                            rows - top};
        float values[kElementRows];
        output().load_c(values, places);
#pragma unroll
        for (int row = 0; row < kElementRows; ++row) {
          values[row] = finished(ptx::load_float(address(top + row, within)), scaling_.x_scale(top + row), w,
                                 own_bias + values[row]);
        }
        output().store(values, factor, places);
      }
    }
  }

  const Arguments& arguments_;
  const TileScaling<Config>& scaling_;
  int lane_ = 0;
  uint32_t strips_;
  uint32_t w_scales_;
  int rows_;     // from the warp's first to the output's edge
  int columns_;  // of the tile, within the output
  int first_column_;
  int64_t corner_;
};

// It has StripWriter's functions. Nothing is left to send during the next main loop, so that is when it asks
// L2 for `c`. The warps do so at different times.
template <class Config>
class RowWriter {
 public:
  static constexpr bool kGeneral = true;

  __device__ RowWriter(const Arguments& arguments, uint32_t shared, const Seat& seat)
      : arguments_(arguments), seat_(seat), strips_(strips_of<Config>(arguments, shared, seat)) {}

  __device__ void start_tile(const Work& work) {
    if (!arguments_.output.adds()) return;
    row_ = work.m + seat_.first_row + seat_.lane / 2;
    column_ = work.n;
    if constexpr (Config::kPingpong) return ask_for_c();
    wait_calls_ = 1 + seat_.warp * arguments_.k_blocks / (Config::kWarpsPerTile + 2);
  }

  __device__ void meanwhile() {
    if (--wait_calls_ == 0) [[unlikely]]
      ask_for_c();
  }

  __device__ void flush() { wait_calls_ = 0; }

  __device__ void write(const Work& work, const TileScaling<Config>& scaling,
                        const float (&sums)[Config::kSums], bool /*last*/) const {
    ptx::wait_for_copies<0>();  // the head's words may land in the strips
    WarpRows<Config>(arguments_, strips_, seat_, work, scaling).write(sums);
  }

  __device__ void finish() {}

 private:
  // Two lanes share a row.
  __device__ void ask_for_c() const {
    const char* from = arguments_.output.c_at(first_of_row<Config>(arguments_, row_) + column_);
    const int columns = row_ < arguments_.m ? min(Config::kTileN, arguments_.n - column_) : 0;
#pragma unroll 1
    for (int byte = seat_.lane % 2 * 128; byte < columns * arguments_.output.c_bytes(); byte += 256)
      ptx::prefetch_line(from + byte);
    __syncwarp();
  }

  const Arguments& arguments_;
  const Seat& seat_;
  uint32_t strips_;
  int row_ = 0;
  int column_ = 0;
  int wait_calls_ = 0;
};

}  // namespace fp8bench::hopper
