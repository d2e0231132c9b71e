// Moves a warp's 16 rows of the persistent kernel's output to memory, through its own strips of shared
// memory.
//
// An SM takes thousands of cycles to pass a tile to L2, and the tensor core must not wait for that. So the
// epilogue only rounds the sums, and leaves as many strips as it can in shared memory and registers. They go
// out one by one during the next tile's main loop. The last tile has none, and is sooner stored from the
// registers. So are the tiles of a batch, whose strips could reach into the next batch.
#pragma once

#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/gemm/hopper/tile_scaling.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::hopper {

template <class Config>
class StripWriter {
 public:
  using Sums = float[Config::kSums];
  static constexpr bool kGeneral = false;

  __device__ StripWriter(const Arguments& arguments, uint32_t shared, const Seat& seat)
      : arguments_(arguments),
        seat_(seat),
        strips_(shared + arguments.schedule.shared.results +
                seat.warp * Config::kStripsPerWarp * kStripBytes) {}

  __device__ void start_tile(const Work& /*work*/) {}

  // Call flush() first.
  __device__ void write(const Work& work, const TileScaling<Config>& scaling, Sums& sums, bool last) {
    scaling.apply(sums, [&] {
      ptx::wait_for_copies<0>();  // the head's words may land in the strips
      row_ = work.m + seat_.first_row;
      column_ = work.n;
      pack(arguments_.out_type, sums, packed_);
    });
    start_sending(last);
  }

  // During the next tile's main loop.
  __device__ void meanwhile() {
    if (--wait_calls_ == 0) [[unlikely]] {
      take_step();
      wait_calls_ = next_step_ < kStrips ? arguments_.schedule.strip_interval : 0;
    }
  }

  __device__ void flush() {
    wait_calls_ = 0;
#pragma unroll 1
    while (next_step_ < kStrips) take_step();
  }

  // Shared memory must outlive the copy engine's reads.
  __device__ void finish() {
    if constexpr (!Config::kPingpong) flush();
    ptx::wait_for_stores<0>();
  }

 private:
  static constexpr int kStrips = ceil_div(Config::kTileN, kStripColumns);
  // The strips before this one do not fit in the registers that the main loop leaves, so they are staged at
  // once.
  static constexpr int kFirstHeld = Config::kPromotion == Promotion::none ? 0
                                    : Config::kHoldsStrips                ? Config::kStripsPerWarp
                                                                          : kStrips;
  // Step s stages strip s if it is held, and sends what is staged.
  static constexpr int kFirstStep = kFirstHeld == 0 ? 0 : kFirstHeld - 1;

  static constexpr int columns_of(int strip) {
    return std::min(int{kStripColumns}, Config::kTileN - strip * kStripColumns);
  }
  [[nodiscard]] __device__ uint32_t buffer_of(int strip) const { return strips_ + strip % 2 * kStripBytes; }

  __device__ void start_sending(bool last) {
    if (row_ >= arguments_.m) return;
    if (Config::kBatched || (!Config::kPingpong && last)) {
      std::uint16_t* corner = static_cast<std::uint16_t*>(arguments_.buffers.out) +
                              first_of_row<Config>(arguments_, row_) + column_;
      const Patch patch{corner, arguments_.out_stride, arguments_.m - row_, arguments_.n - column_};
      store_upright(patch, seat_.lane, packed_);
    } else if constexpr (Config::kPingpong) {
      send_all();  // the tensor core is not waiting for this warpgroup
    } else {
      stage_first();
      next_step_ = kFirstStep;
      wait_calls_ = 1;
    }
  }

  template <int kStrip = 0>
  __device__ void send_all() const {
    if constexpr (kStrip < kStrips) {
      stage<kStrip>();
      send(kStrip, kStrip);
      send_all<kStrip + 1>();
    }
  }

  template <int kStrip = 0>
  __device__ void stage_first() {
    if constexpr (kStrip < kFirstHeld) {
      if constexpr (kStrip == 2) send(0, 1);
      stage<kStrip>();
      stage_first<kStrip + 1>();
    }
  }

  // A chain of tests, since registers cannot be indexed at run time.
  template <int kStep = kFirstStep>
  __device__ void take_step() {
    if constexpr (kStep < kStrips) {
      if (next_step_ > kStep) return take_step<kStep + 1>();
      if constexpr (kStep >= kFirstHeld) stage<kStep>();
      send(kStep >= kFirstHeld ? kStep : kStep / 2 * 2, kStep);
      ++next_step_;
    }
  }

  template <int kStrip>
  __device__ void stage() const {
    constexpr int kColumns = columns_of(kStrip);
    // The buffer is free once the strip before the last has been read. That is the latest store where the
    // last has not been sent, and may be at the start of a tile.
    ptx::wait_for_stores<kStrip == 0 || (kStrip < kFirstHeld && kStrip % 2 == 1) ? 0 : 1>();
    __syncwarp();
    const int row = seat_.lane % 16;
    const int swizzle = kColumns == kStripColumns ? row % 8 : 0;  // as the strip's tensor map has it
#pragma unroll
    for (int column = 0; column < kColumns; column += 16) {
      const uint32_t* four = packed_ + (kStrip * kStripColumns + column) / 4;
      const int chunk = (column / 8 + seat_.lane / 16) ^ swizzle;
      ptx::store_matrices(buffer_of(kStrip) + row * kColumns * 2 + chunk * 16, four[0], four[1], four[2],
                          four[3]);
    }
  }

  __device__ void send(int first_strip, int last_strip) const {
    ptx::publish_to_copy_engine();
    __syncwarp();
    if (!ptx::elect_one()) return;
#pragma unroll
    for (int strip = first_strip; strip <= last_strip; ++strip) {
      const CUtensorMap& map =
          columns_of(strip) == kStripColumns ? arguments_.strip_map : arguments_.last_strip_map;
      ptx::store_box(map, column_ + strip * kStripColumns, row_, buffer_of(strip));
    }
  }

  const Arguments& arguments_;
  const Seat& seat_;
  uint32_t strips_;
  uint32_t packed_[Config::kSums / 2];
  int row_ = 0;
  int column_ = 0;
  int next_step_ = kStrips;
  int wait_calls_ = 0;  // of meanwhile(), until the next step; 0 or less where there is none
};

}  // namespace fp8bench::hopper
