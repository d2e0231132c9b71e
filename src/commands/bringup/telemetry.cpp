#include "commands/bringup/telemetry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fp8bench::bringup {
namespace {

Counters read_counters(const NvmlDevice& device) {
  using enum nvml::ErrorKind;
  using enum nvml::Counter;
  Counters counters{.corrected_ecc_errors = device.ecc_errors(corrected, since_driver_load),
                    .uncorrectable_ecc_errors = device.ecc_errors(uncorrected, since_driver_load),
                    .lifetime_corrected_ecc_errors = device.ecc_errors(corrected, lifetime),
                    .lifetime_uncorrectable_ecc_errors = device.ecc_errors(uncorrected, lifetime),
                    .sram_threshold_exceeded = device.sram_threshold_exceeded(),
                    .recovery_action = device.recovery_action()};
  if (const std::optional<RowRemaps> remaps = device.row_remaps()) {
    counters.corrected_remapped_rows = remaps->corrected_rows;
    counters.uncorrectable_remapped_rows = remaps->uncorrectable_rows;
    counters.row_remap_pending = remaps->pending;
    counters.row_remap_failed = remaps->failed;
  }
  if (const std::optional<PendingRepairs> repairs = device.pending_repairs()) {
    counters.channel_repair_pending = repairs->channel;
    counters.tpc_repair_pending = repairs->tpc;
  }
  return counters;
}

void note_slowdown(const char* kind, GpuRecord& record) {
  std::vector<std::string>& seen = *record.slowdowns;
  if (std::find(seen.begin(), seen.end(), kind) == seen.end()) seen.emplace_back(kind);
}

// Notes those that count at first sight, and counts the readings of the others.
Slowdowns read_slowdowns(const NvmlDevice& device, GpuRecord& record) {
  const std::optional<Slowdowns> now = device.slowdowns();
  if (!now) return {};
  if (!record.slowdowns) record.slowdowns.emplace();
  if (now->hardware_thermal) note_slowdown("thermal", record);
  if (now->power_brake) note_slowdown("power-brake", record);
  if (now->hardware) ++record.hardware_slowdown_readings;
  if (now->software_thermal) ++record.software_thermal_readings;
  return *now;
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
  record.inventory.default_power_limit_w = device.default_power_limit_w();
  record.inventory.ecc = device.ecc_enabled();
  record.inventory.mig = device.mig_enabled();
  record.counters_before = read_counters(device);
  read_slowdowns(device, record);
}

void read_final_counters(const NvmlDevice& device, GpuRecord& record) {
  record.counters_after = read_counters(device);
  read_slowdowns(device, record);
}

LinkWatch::LinkWatch(const NvmlDevice& device, GpuRecord& record)
    : device_(device),
      links_(record.links.emplace()),
      first_replays_(device.pcie_replays()),
      events_(device.record_xids()) {
  const PcieLink most = device.max_pcie_link();
  links_.max_pcie_generation = most.generation;
  links_.max_pcie_width = most.width;
  links_.nvlinks = device.active_nvlinks();
  links_.fabric = device.fabric();  // stays if the worker dies before finish()
  if (events_) links_.xids.emplace();
}

void LinkWatch::read_pcie() {
  const PcieLink now = device_.pcie_link();
  links_.pcie_generation = std::max(links_.pcie_generation, now.generation);
  links_.pcie_width = std::max(links_.pcie_width, now.width);
}

void LinkWatch::catch_up() {
  if (const std::optional<std::uint32_t> replays = device_.pcie_replays(); replays && first_replays_)
    links_.pcie_replays = *replays - *first_replays_;  // the counter wraps round
  if (!events_) return;
  std::vector<int>& known = links_.xids.value();
  for (const int xid : device_.take_xids(*events_)) {
    if (std::ranges::count(known, xid) == 0) known.push_back(xid);
  }
}

void LinkWatch::finish() {
  catch_up();
  links_.lost_nvlinks = std::max(links_.nvlinks - device_.active_nvlinks(), 0);
  links_.fabric = device_.fabric();
}

void Sampler::sample() {
  keep(clocks_mhz_, device_.sm_clock_mhz());
  keep(powers_w_, device_.power_w());
  keep(temperatures_c_, device_.temperature_c());
  const auto follow = [&](Latest& latest, bool is_slowed, const char* kind) {
    (latest <<= 1)[0] = is_slowed;
    if (2 * latest.count() >= latest.size()) note_slowdown(kind, record_);
  };
  const Slowdowns now = read_slowdowns(device_, record_);
  follow(hardware_, now.hardware, "hardware");
  follow(software_thermal_, now.software_thermal, "thermal");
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
