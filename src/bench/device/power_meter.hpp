// The GPU's mean power over a stretch of time, from NVML's energy counter.
#pragma once

#include <optional>
#include <thread>
#include <vector>

#include "bench/device/nvml.hpp"

namespace fp8bench {

struct EnergyReading {
  double time_s = 0;
  double joules = 0;
};

// The counter moves only about ten times a second, so the mean is taken between the first and the last
// reading that found it moved, of those from `from_s` on.
std::optional<double> mean_watts(const std::vector<EnergyReading>& readings, double from_s);

// Reads the counter in a thread of its own, since a reading takes longer than a timing sample.
class PowerMeter {
 public:
  explicit PowerMeter(const NvmlDevice& device);

  // Ends the reading. The mean leaves out the first `skipped_share` of the time.
  std::optional<double> stop(double skipped_share);

 private:
  std::vector<EnergyReading> readings_;
  std::jthread reader_;
};

}  // namespace fp8bench
