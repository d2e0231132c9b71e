// Puts NVML's readings into a GPU's record. Only workers call these, since a sick card can make NVML hang.
#pragma once

#include <bitset>

#include "bench/device/nvml.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// The serial number, the default power limit, the ECC and MIG states, and the counters before the test.
void read_initial_state(const NvmlDevice& device, GpuRecord& record);
void read_final_counters(const NvmlDevice& device, GpuRecord& record);

// Follows the links and the Xid events from now on, in `record.links`.
class LinkWatch {
 public:
  LinkWatch(const NvmlDevice& device, GpuRecord& record);

  void read_pcie();  // while the link is busy
  void catch_up();   // with the replays and the Xid events; it is quick
  void finish();     // and with the NVLinks and the fabric

 private:
  const NvmlDevice& device_;
  Links& links_;
  std::optional<std::uint32_t> first_replays_;
  std::shared_ptr<nvml::EventSet> events_;
};

// Gathers readings under load, and turns them into one entry of the series at a time. A hardware slowdown and
// a software thermal one can show for a moment on a healthy card, so each counts only if half of ten readings
// in a row show it.
class Sampler {
 public:
  Sampler(const NvmlDevice& device, GpuRecord& record) : device_(device), record_(record) {}

  void sample();
  void close_entry(double time_s, double tflops);

 private:
  using Latest = std::bitset<10>;  // readings, which span about a second

  const NvmlDevice& device_;
  GpuRecord& record_;
  Latest hardware_;
  Latest software_thermal_;
  std::vector<double> clocks_mhz_;
  std::vector<double> powers_w_;
  std::vector<double> temperatures_c_;
};

}  // namespace fp8bench::bringup
