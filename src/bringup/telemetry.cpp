#include "bringup/telemetry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fp8bench::bringup {
namespace {

Counters read_counters(const NvmlDevice& device) {
  Counters counters{device.corrected_ecc_errors(), device.uncorrectable_ecc_errors()};
  if (const std::optional<RowRemaps> remaps = device.row_remaps()) {
    counters.row_remap_pending = remaps->pending;
    counters.row_remap_failed = remaps->failed;
  }
  return counters;
}

void note_slowdowns(const NvmlDevice& device, GpuRecord& record) {
  const std::optional<Slowdowns> now = device.slowdowns();
  if (!now) return;
  std::vector<std::string>& seen = record.slowdowns ? *record.slowdowns : record.slowdowns.emplace();
  const auto note = [&](bool active, const char* name) {
    if (active && std::find(seen.begin(), seen.end(), name) == seen.end()) seen.emplace_back(name);
  };
  note(now->hardware, "hardware");
  note(now->thermal, "thermal");
  note(now->power_brake, "power-brake");
}

void keep(std::vector<double>& readings, std::optional<double> reading) {
  if (reading) readings.push_back(*reading);
}

// The mean, to a whole number; NaN without readings.
double take_mean(std::vector<double>& readings) {
  if (readings.empty()) return NAN;
  const double mean = std::reduce(readings.begin(), readings.end()) / static_cast<double>(readings.size());
  readings.clear();
  return std::round(mean);
}

}  // namespace

void read_initial_state(const NvmlDevice& device, GpuRecord& record) {
  record.inventory.serial = device.serial();
  record.inventory.ecc = device.ecc_enabled();
  record.inventory.mig = device.mig_enabled();
  record.counters_before = read_counters(device);
  note_slowdowns(device, record);
}

void read_final_counters(const NvmlDevice& device, GpuRecord& record) {
  record.counters_after = read_counters(device);
  note_slowdowns(device, record);
}

void Sampler::sample() {
  keep(clocks_mhz_, device_.sm_clock_mhz());
  keep(powers_w_, device_.power_w());
  keep(temperatures_c_, device_.temperature_c());
  note_slowdowns(device_, record_);
}

void Sampler::close_entry(double time_s, double tflops) {
  Series& series = record_.series;
  series.time_s.push_back(time_s);
  series.tflops.push_back(tflops);
  series.sm_clock_mhz.push_back(take_mean(clocks_mhz_));
  series.power_w.push_back(take_mean(powers_w_));
  series.temperature_c.push_back(take_mean(temperatures_c_));
}

}  // namespace fp8bench::bringup
