// Puts NVML's readings into a GPU's record. Only workers call these, since a sick card can make NVML hang.
#pragma once

#include "bringup/record.hpp"
#include "device/nvml.hpp"

namespace fp8bench::bringup {

// The serial number, the ECC and MIG states, and the counters before the test.
void read_initial_state(const NvmlDevice& device, GpuRecord& record);
void read_final_counters(const NvmlDevice& device, GpuRecord& record);

// Gathers readings under load, and turns them into one entry of the series at a time.
class Sampler {
 public:
  Sampler(const NvmlDevice& device, GpuRecord& record) : device_(device), record_(record) {}

  void sample();
  void close_entry(double time_s, double tflops);

 private:
  const NvmlDevice& device_;
  GpuRecord& record_;
  std::vector<double> clocks_mhz_;
  std::vector<double> powers_w_;
  std::vector<double> temperatures_c_;
};

}  // namespace fp8bench::bringup
