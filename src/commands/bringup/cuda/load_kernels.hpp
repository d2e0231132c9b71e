// Kernels that check any load's results, and that keep a load off some SMs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "kernels/catalog.hpp"

namespace fp8bench::bringup {

// Adds to `mismatches` the 16-byte words that differ, and fills `result` with `poison` for the next pass.
void enqueue_check(std::uint8_t* result, const std::uint8_t* expected, std::size_t bytes, int poison,
                   unsigned long long* mismatches, cudaStream_t stream);

// Flips a bit of `result` if work can reach that SM now, as a fault of the SM would.
void enqueue_injection(std::uint8_t* result, int sm, const DeviceLimits& device, cudaStream_t stream);

// In host memory that the GPU can reach, and zero before each hold.
struct HoldSignals {
  volatile int placed;    // from the GPU: the SMs are held
  volatile int released;  // from the host
  volatile int expired;   // from the GPU: it let go unasked
};

// In the GPU's memory, and likewise zero.
struct HoldCounters {
  unsigned arrivals;
  unsigned holders;
  unsigned released;
};

// Takes all the shared memory of the SMs that `held` marks, so that no other block can start there. It lets
// go after a fraction of a second in any case.
void enqueue_hold(const std::vector<bool>& held, HoldSignals* signals, HoldCounters* counters,
                  const DeviceLimits& device, cudaStream_t stream);

}  // namespace fp8bench::bringup
