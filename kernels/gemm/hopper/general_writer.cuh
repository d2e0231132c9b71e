// Writes the persistent kernel's output where strip_writer.cuh cannot: as fp32 or FP8, with a `c`, or in rows
// that the copy engine cannot address. All of a tile leaves before the next one starts.
#pragma once

#include "kernels/gemm/hopper/addends.cuh"
#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/gemm/hopper/element_stores.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper {

// It has StripWriter's functions. Nothing is left to send during the next main loop, so that is when it
// starts to fetch `c`. The warps do so at different times.
template <class Config>
class GeneralWriter {
 public:
  using Sums = float[Config::kSums];
  static constexpr bool kGeneral = true;

  __device__ GeneralWriter(const Arguments& arguments, uint32_t shared, const Seat& seat)
      : arguments_(arguments), seat_(seat), c_(arguments, shared, seat) {}

  // A ping-pong warpgroup calls this for both of its slabs.
  __device__ void start_tile(const Work& work) {
    output().prefetch_scale();
    if (Config::kBatched || !output().adds() || arguments_.by_element) return;
    row_ = work.m + seat_.first_row;
    column_ = work.n;
    if constexpr (Config::kPingpong) return fetch_c();
    wait_calls_ = 1 + (seat_.warp + 1) * arguments_.k_blocks / (Config::kWarpsPerTile + 3);
  }

  __device__ void meanwhile() {
    if (--wait_calls_ == 0) [[unlikely]]
      fetch_c();
  }

  __device__ void flush() { wait_calls_ = 0; }

  __device__ void write(const Work& work, const TileScaling<Config>& scaling, Sums& sums, bool /*last*/) {
    ptx::wait_for_copies<0>();  // the head's words may land in the strips
    if (Config::kBatched || arguments_.by_element)
      return ElementStores<Config>(arguments_, c_.first_buffer(), seat_, work, scaling).write(sums);
    row_ = work.m + seat_.first_row;
    column_ = work.n;
    if (output().adds() && !has_c_) fetch_c();
    has_c_ = false;
    const int lane = ptx::lane_id();
    if (output().type() == Element::fp32) return write_floats(scaling, sums, lane);
    const float factor = output().factor();
    const auto nothing = [](int /*column*/) {};
    if (!output().adds()) {
      scaling.apply(sums, [] {});
    } else if (output().type() == Element::fp16) {
      scaling.apply_adding(sums, addends<WideType::fp16>(lane), nothing);
    } else {
      scaling.apply_adding(sums, addends<WideType::bf16>(lane), nothing);
    }
    store_narrow(lane, sums, factor);
  }

  // Shared memory must outlive the copy engine's reads.
  __device__ void finish() { ptx::wait_for_stores<0>(); }

 private:
  [[nodiscard]] __device__ const Output& output() const { return arguments_.output; }

  template <WideType kType>
  [[nodiscard]] __device__ auto addends(int lane) {
    return [this, lane](int column) { return c_.template take<kType>(column, lane); };
  }

  __device__ void fetch_c() {
    ptx::wait_for_copies<0>();
    c_.start(row_, column_, has_c_);
    has_c_ = true;
  }

  // A strip of the output takes the place of that of `c`.
  __device__ void write_floats(const TileScaling<Config>& scaling, Sums& sums, int lane) {
    constexpr int kBuffers = AddendStrips<Config>::kBuffers;
    const auto ends_strip = [](int column) {
      return (column + 8) % kFloatStripColumns == 0 || column + 8 == Config::kTileN;
    };
    if (output().adds()) {
      return scaling.apply_adding(sums, addends<WideType::fp32>(lane), [&](int column) {
        if (!ends_strip(column)) return;
        const int strip = column / kFloatStripColumns, later = strip - 1 + kBuffers;
        send_floats(strip, strip % kBuffers, lane, sums);
        if (strip > 0 && later * kFloatStripColumns < Config::kTileN)
          c_.load_later(later, row_, column_ + later * kFloatStripColumns);
      });
    }
    scaling.apply(sums, [] {});
#pragma unroll
    for (int strip = 0; strip * kFloatStripColumns < Config::kTileN; ++strip) {
      // The buffer is free once the strip before the last has been read. A tile's last may have had either.
      strip == 0 ? ptx::wait_for_stores<0>() : ptx::wait_for_stores<Config::kStripsPerWarp - 1>();
      send_floats(strip, strip % Config::kStripsPerWarp, lane, sums);
    }
  }

  __device__ void send_floats(int strip, int buffer_index, int lane, const Sums& sums) const {
    const int first = strip * kFloatStripColumns,
              columns = std::min(int{kFloatStripColumns}, Config::kTileN - first);
    const uint32_t buffer = c_.first_buffer() + buffer_index * kStripBytes;
    __syncwarp();
    const int row = lane / 4, swizzle = columns == kFloatStripColumns ? row : 0;  // as the tensor map has it
#pragma unroll
    for (int within = 0; within < columns; within += 8) {
      const float* four = sums + (first + within) / 2;
      const uint32_t to = buffer + row * columns * 4 + ((within * 4 + lane % 4 * 8) ^ (swizzle * 16));
      ptx::store_float2(to, four[0], four[1]);
      ptx::store_float2(to + 8 * columns * 4, four[2], four[3]);
    }
    ptx::publish_to_copy_engine();
    __syncwarp();
    if (ptx::elect_one())
      ptx::store_box(columns == kFloatStripColumns ? arguments_.strip_map : arguments_.last_strip_map,
                     column_ + first, row_, buffer, ptx::l2_policy(arguments_.schedule.stream_out));
  }

  __device__ void store_narrow(int lane, Sums& sums, float factor) const {
    const Element type = output().type();
    char* corner = output().at(first_of_row<Config>(arguments_, row_) + column_);
    const int rows = arguments_.m - row_, columns = arguments_.n - column_;
    if (is_wide(type)) {
      uint32_t packed[Config::kSums / 2];
      pack(arguments_.out_type, sums, packed);
      return store_upright({reinterpret_cast<std::uint16_t*>(corner), arguments_.out_stride, rows, columns},
                           lane, packed);
    }
    uint32_t packed[Config::kSums / 4];
    pack_fp8(type, sums, factor, packed);
    store_upright_fp8(corner, arguments_.out_stride, rows, columns, lane, packed);
  }

  const Arguments& arguments_;
  const Seat& seat_;
  AddendStrips<Config> c_;
  bool has_c_ = false;  // its first strips are in the buffers, or on their way
  int row_ = 0;
  int column_ = 0;
  int wait_calls_ = 0;
};

}  // namespace fp8bench::hopper
