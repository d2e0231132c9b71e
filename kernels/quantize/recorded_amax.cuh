// A delayed scale comes from an earlier step's amax, so a cast with a static scale may record its own for the
// next.
#pragma once

#include "kernels/quantize/amax.cuh"

namespace fp8bench::quantizer {

// The blocks gather it in a word of the workspace. A last, tiny kernel moves it out and leaves zero there, so
// no block waits for another, and a replayed graph needs no memset.
class AmaxRecord {
 public:
  AmaxRecord(const QuantizeProblem& problem, const QuantizeBuffers& buffers)
      : gathered_(static_cast<Amax*>(buffers.workspace)),
        recorded_(problem.records_amax ? buffers.amax : nullptr) {}

  [[nodiscard]] constexpr bool wanted() const { return recorded_ != nullptr; }

  // From all threads of a block, with the block's amax.
  __device__ void add(Amax amax) const {
    if (threadIdx.x == 0) atomicMax(gathered_, amax);
  }

  // After the kernel that adds.
  void publish(const LaunchOptions& options, cudaStream_t stream) const;

 private:
  Amax* gathered_;
  float* recorded_;
};

}  // namespace fp8bench::quantizer
