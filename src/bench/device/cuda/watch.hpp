// Notices another process at work on the GPU. NVML's list of processes cannot: in a container it is empty or
// has foreign ids, and it also names those that are idle. But the GPU gives processes turns of about 2 ms, so
// a kernel that watches the GPU's timer for longer than that sees a gap.
#pragma once

#include "bench/device/cuda/probes.hpp"
#include "bench/device/cuda/resources.hpp"

namespace fp8bench {

class Watch {
 public:
  // Looks once, for the clock.
  Watch(cudaStream_t stream, double nominal_clock_mhz);

  // Waits for the stream's work, then watches for a few milliseconds.
  bool finds_another_process();

  // If the last look found the clock down, this idles until it is back, but for half a second at most. An
  // H100 needs about 0.2 s after the power cap.
  void wait_for_free_clock();

  // The highest clock seen while watching, which takes next to no power: what the GPU runs at if nothing
  // holds it down. It is below the nominal one where an administrator has locked the clock.
  [[nodiscard]] double free_clock_mhz() const { return free_clock_mhz_; }

 private:
  bool sees_gap(double seconds);

  cudaStream_t stream_;
  double nominal_clock_mhz_;
  DeviceBuffer vigil_{sizeof(Vigil)};
  double free_clock_mhz_ = 0;
  double clock_mhz_ = 0;  // at the last look that saw no gap
};

}  // namespace fp8bench
