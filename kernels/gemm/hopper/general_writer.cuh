// Writes the persistent kernel's output where strip_writer.cuh cannot: as fp32 or FP8, with a `c`, or in rows
// that the copy engine cannot address. All of a tile leaves before the next one starts.
#pragma once

#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/gemm/hopper/element_stores.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper {

// A thread's part of `c`, as its sums lie. The loads run some strips ahead of their use.
template <class Config, WideType kType>
class Addends {
 public:
  __device__ Addends(const Arguments& arguments, int row, int column)
      : upper_(arguments.output.c_at(first_of_row<Config>(arguments, row) + column)),
        lower_(upper_ + 8 * arguments.out_stride * bytes_of(kType)),
        upper_columns_(row < arguments.m ? arguments.n - column : 0),
        lower_columns_(row + 8 < arguments.m ? arguments.n - column : 0) {
#pragma unroll
    for (int column = 0; column < kAhead; column += 8) fetch(column);
  }

  // Call it for each 8 columns in turn.
  __device__ float4 take(int column) {
    const Pair(&pairs)[2] = pairs_[column / 8];
    if (column + kAhead < Config::kTileN) fetch(column + kAhead);
    if constexpr (kType == WideType::fp32) {
      return {pairs[0].x, pairs[0].y, pairs[1].x, pairs[1].y};
    } else {
      const float2 upper = unpack_pair(kType, pairs[0]), lower = unpack_pair(kType, pairs[1]);
      return {upper.x, upper.y, lower.x, lower.y};
    }
  }

 private:
  using Pair = std::conditional_t<kType == WideType::fp32, float2, uint32_t>;
  static constexpr int kSpareRegisters = std::min(200 - Config::kSlabs * Config::kSums, 64);
  static constexpr int kAhead = std::min(kSpareRegisters / 4 * 8 * 4 / bytes_of(kType), int{Config::kTileN});

  __device__ void fetch(int column) {
    const auto load = [&](const char* row, int columns) {
      return column < columns ? __ldcs(reinterpret_cast<const Pair*>(row + column * bytes_of(kType)))
                              : Pair{};
    };
    pairs_[column / 8][0] = load(upper_, upper_columns_);
    pairs_[column / 8][1] = load(lower_, lower_columns_);
  }

  const char* upper_;
  const char* lower_;
  int upper_columns_;
  int lower_columns_;
  Pair pairs_[Config::kTileN / 8][2];
};

// It has StripWriter's functions. Nothing is left to send during the next main loop, so that is when it asks
// L2 for `c`. The warps do so at different times.
template <class Config>
class GeneralWriter {
 public:
  using Sums = float[Config::kSums];
  static constexpr bool kGeneral = true;

  __device__ GeneralWriter(const Arguments& arguments, uint32_t shared, const Seat& seat)
      : arguments_(arguments), seat_(seat), strips_(strips_of<Config>(arguments, shared, seat)) {}

  __device__ void start_tile(const Work& work) {
    output().prefetch_scale();
    if (!output().adds() || arguments_.by_element) return;
    row_ = work.m + seat_.first_row;
    column_ = work.n;
    if constexpr (Config::kPingpong) return ask_for_c();
    wait_calls_ = 1 + seat_.warp * arguments_.k_blocks / (Config::kWarpsPerTile + 2);
  }

  __device__ void meanwhile() {
    if (--wait_calls_ == 0) [[unlikely]]
      ask_for_c();
  }

  __device__ void flush() { wait_calls_ = 0; }

  __device__ void write(const Work& work, const TileScaling<Config>& scaling, Sums& sums, bool /*last*/) {
    ptx::wait_for_copies<0>();  // the head's words may land in the strips
    if (Config::kBatched || arguments_.by_element)
      return ElementStores<Config>(arguments_, strips_, seat_, work, scaling).write(sums);
    row_ = work.m + seat_.first_row;
    column_ = work.n;
    const int lane = ptx::lane_id();
    if (output().type() == Element::fp32) {
      const auto send = [&](int column) { send_strip_if_whole(column, lane, sums); };
      if (output().adds()) return scaling.apply_adding(sums, addends<WideType::fp32>(lane), send);
      scaling.apply(sums, [] {});
#pragma unroll
      for (int column = 0; column < Config::kTileN; column += 8) send(column);
      return;
    }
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
  [[nodiscard]] __device__ Addends<Config, kType> addends(int lane) const {
    return {arguments_, row_ + lane / 4, column_ + lane % 4 * 2};
  }

  __device__ void ask_for_c() const {
    if (ptx::elect_one()) ptx::prefetch_box(arguments_.c_map, column_, row_);
    __syncwarp();
  }

  // The fp32 sums are final up to and with the 8 from `column`.
  __device__ void send_strip_if_whole(int column, int lane, const Sums& sums) const {
    const int strip = column / kFloatStripColumns, first = strip * kFloatStripColumns;
    const int columns = std::min(int{kFloatStripColumns}, Config::kTileN - first);
    if (column + 8 != first + columns) return;
    const uint32_t buffer = strips_ + strip % Config::kStripsPerWarp * kStripBytes;
    // The buffer is free once the strip before the last has been read. A tile's last may have had either.
    strip == 0 ? ptx::wait_for_stores<0>() : ptx::wait_for_stores<Config::kStripsPerWarp - 1>();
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
                     column_ + first, row_, buffer);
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
  uint32_t strips_;
  int row_ = 0;
  int column_ = 0;
  int wait_calls_ = 0;
};

}  // namespace fp8bench::hopper
