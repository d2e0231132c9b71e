#include "bench/device/power_meter.hpp"

#include <chrono>
#include <cmath>

#include "base/os/clock.hpp"

namespace fp8bench {

std::optional<double> mean_watts(const std::vector<EnergyReading>& readings, double from_s) {
  std::vector<EnergyReading> moves;
  for (std::size_t index = 1; index < readings.size(); ++index) {
    if (readings[index].time_s >= from_s && readings[index].joules > readings[index - 1].joules)
      moves.push_back(readings[index]);
  }
  if (moves.size() < 2) return std::nullopt;
  return (moves.back().joules - moves.front().joules) / (moves.back().time_s - moves.front().time_s);
}

PowerMeter::PowerMeter(const NvmlDevice& device)
    : reader_([this, device](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          const std::optional<double> joules = device.energy_j();
          if (!joules) return;
          readings_.push_back({steady_seconds(), *joules});
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
      }) {}

std::optional<double> PowerMeter::stop(double skipped_share) {
  reader_.request_stop();
  reader_.join();
  if (readings_.empty()) return std::nullopt;
  return mean_watts(readings_, std::lerp(readings_.front().time_s, readings_.back().time_s, skipped_share));
}

}  // namespace fp8bench
