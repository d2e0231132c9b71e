// Lets the blocks of one launch exchange their amaxes. They wait for each other, so all must be resident at
// once.
#pragma once

#include "kernels/quantize/amax.cuh"

namespace fp8bench::quantizer {

// A block's slot holds its amax beside the count of launches so far, so a replayed graph needs no memset.
template <int kMostBlocks>
class Meeting {
 public:
  __host__ __device__ explicit Meeting(void* workspace)
      : slots_(static_cast<volatile std::uint64_t*>(workspace)) {}

  // The count of this launch.
  [[nodiscard]] __device__ unsigned turn() const {
    return static_cast<unsigned>(slots_[blockIdx.x] >> 32) + 1;
  }

  // Every block calls this once.
  __device__ void tell(unsigned turn, Amax amax) const {
    if (threadIdx.x == 0) slots_[blockIdx.x] = std::uint64_t{turn} << 32 | amax;
  }

  // From every thread of a block. Only the first warp's `turn` counts.
  [[nodiscard]] __device__ Amax largest(unsigned turn, Amax own) const {
    constexpr int kSlotsPerLane = kMostBlocks / 32;
    __shared__ Amax found;
    if (threadIdx.x < 32) {
      for (bool all_told = false; !all_told;) {
        all_told = true;
#pragma unroll
        for (int index = 0; index < kSlotsPerLane; ++index) {
          const unsigned block = index * 32 + threadIdx.x;
          const std::uint64_t slot =
              block < gridDim.x && block != blockIdx.x ? slots_[block] : std::uint64_t{turn} << 32;
          all_told = all_told && slot >> 32 == turn;
          if (slot >> 32 == turn) own = max(own, static_cast<Amax>(slot));
        }
      }
      own = __reduce_max_sync(~0U, own);
      if (threadIdx.x == 0) found = own;
    }
    __syncthreads();
    return found;
  }

 private:
  volatile std::uint64_t* slots_;
};

}  // namespace fp8bench::quantizer
