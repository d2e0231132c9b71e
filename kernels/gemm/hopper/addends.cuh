// Brings a warp's 16 rows of `c` to its threads, through its strips. Plain loads of it, as the sums lie, take
// several times as long as the copy engine.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/ptx/special_registers.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::hopper {

// Each of the warp's buffers has a barrier of its own. All functions are for the whole warp.
template <class Config>
class AddendStrips {
 public:
  static constexpr int kBuffers = strips_per_warp(Config::kShape, /*adds=*/true);

  __device__ AddendStrips(const Arguments& arguments, uint32_t shared, const Seat& seat)
      : arguments_(arguments),
        buffers_(shared + arguments.schedule.shared.results +
                 seat.warp * (arguments.output.adds() ? kBuffers : Config::kStripsPerWarp) * kStripBytes),
        barriers_(shared + arguments.schedule.shared.c_barriers + seat.warp * kBuffers * 8) {
    if (arguments.output.adds() && ptx::elect_one()) {
#pragma unroll
      for (int buffer = 0; buffer < kBuffers; ++buffer) ptx::barrier_init(barriers_ + buffer * 8, 1);
      ptx::publish_barriers();
      ptx::publish_to_copy_engine();
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ uint32_t first_buffer() const { return buffers_; }

  // Loads as many strips as there are buffers, unless those are `in_use`, and asks L2 for the rest.
  __device__ void start(int row, int column, bool in_use) const {
    const int columns = kStripColumns * 2 / arguments_.output.c_bytes();
    if (!in_use) wait_for_buffers<0>();
    if (ptx::elect_one()) {
#pragma unroll 1
      for (int strip = 0; strip * columns < Config::kTileN; ++strip) {
        strip < kBuffers && !in_use ? copy(strip, row, column + strip * columns)
                                    : ptx::prefetch_box(arguments_.c_map, column + strip * columns, row);
      }
    }
    __syncwarp();
  }

  // Into a buffer that only the store before the last has read.
  __device__ void load_later(int strip, int row, int column) const {
    wait_for_buffers<1>();
    if (ptx::elect_one()) copy(strip % kBuffers, row, column);
  }

  // The addends of a thread's four sums at `column`. Call it for each 8 columns in turn.
  template <WideType kType>
  __device__ float4 take(int column, int lane) {
    constexpr int kColumns = kStripColumns * 2 / bytes_of(kType);
    const int buffer = column / kColumns % kBuffers, row = lane / 4;
    if (column % kColumns == 0) {
      ptx::barrier_wait(barriers_ + buffer * 8, laps_ >> buffer & 1);
      laps_ ^= 1 << buffer;
    }
    const uint32_t upper = buffers_ + buffer * kStripBytes + row * 128 +
                           ((column % kColumns + lane % 4 * 2) * bytes_of(kType) ^ row * 16);
    const auto pair = [](uint32_t address) {
      return kType == WideType::fp32 ? ptx::load_float2(address)
                                     : unpack_pair(kType, __float_as_uint(ptx::load_float(address)));
    };
    const float2 first = pair(upper), second = pair(upper + 8 * 128);
    return {first.x, first.y, second.x, second.y};
  }

 private:
  template <int kPendingStores>
  static __device__ void wait_for_buffers() {
    ptx::wait_for_stores<kPendingStores>();
    __syncwarp();
  }

  __device__ void copy(int buffer, int row, int column) const {
    ptx::barrier_expect_bytes(barriers_ + buffer * 8, kStripBytes);
    ptx::load_box(arguments_.c_map, column, row, buffers_ + buffer * kStripBytes, barriers_ + buffer * 8,
                  ptx::l2_policy(arguments_.schedule.stream_out));
  }

  const Arguments& arguments_;
  uint32_t buffers_;
  uint32_t barriers_;
  int laps_ = 0;  // a bit for each barrier
};

}  // namespace fp8bench::hopper
