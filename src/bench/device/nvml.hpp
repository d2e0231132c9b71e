// Read-only access to NVML, the driver's management library. It is loaded on first use, so the program starts
// without a driver and builds without nvml.h. Whatever cannot be read is absent; nothing here throws.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/device/nvml_functions.hpp"

namespace fp8bench {

// Such as "580.95.05"; empty without a driver.
std::string nvml_driver_version(const nvml::Functions& api = nvml::driver_functions());

// Why the clock is being held down. The software power cap, which is normal under load, is not among these.
struct Slowdowns {
  bool hardware = false;  // also shows for a moment while the clock changes
  bool hardware_thermal = false;
  bool software_thermal = false;  // by the driver, at a lower temperature; it too can show for a moment
  bool power_brake = false;
};

struct RowRemaps {
  unsigned corrected_rows = 0;  // by the kind of error that caused the remap
  unsigned uncorrectable_rows = 0;
  bool pending = false;
  bool failed = false;
};

// Spare units that take over at the next reset.
struct PendingRepairs {
  bool channel = false;  // of memory
  bool tpc = false;      // a pair of SMs
};

struct PcieLink {
  std::optional<int> generation;
  std::optional<int> width;
};

// A GPU's place among the NVLink switches.
enum class Fabric : std::uint8_t { joining, joined, degraded, failed };

class NvmlDevice {
 public:
  // `uuid` is as nvidia-smi prints it: "GPU-" and 8-4-4-4-12 hex digits. A MIG instance gives its whole GPU.
  explicit NvmlDevice(const std::string& uuid, const nvml::Functions& api = nvml::driver_functions());

  [[nodiscard]] std::optional<std::string> serial() const;
  [[nodiscard]] std::optional<double> power_limit_w() const;
  [[nodiscard]] std::optional<double> default_power_limit_w() const;
  [[nodiscard]] std::optional<bool> ecc_enabled() const;
  [[nodiscard]] std::optional<bool> mig_enabled() const;

  [[nodiscard]] std::optional<double> sm_clock_mhz() const;
  [[nodiscard]] std::optional<double> power_w() const;  // the mean of the last second
  [[nodiscard]] std::optional<double> instant_power_w() const;
  [[nodiscard]] std::optional<double> energy_j() const;  // since the driver was loaded
  [[nodiscard]] std::optional<double> temperature_c() const;
  [[nodiscard]] std::optional<Slowdowns> slowdowns() const;

  // Without persistence mode, the driver is loaded anew for each program.
  [[nodiscard]] std::optional<std::int64_t> ecc_errors(nvml::ErrorKind kind, nvml::Counter counter) const;
  [[nodiscard]] std::optional<bool> sram_threshold_exceeded() const;  // NVML may keep it for root
  [[nodiscard]] std::optional<RowRemaps> row_remaps() const;          // not under MIG
  [[nodiscard]] std::optional<PendingRepairs> pending_repairs() const;
  [[nodiscard]] std::optional<std::string> recovery_action() const;  // "none", or such as "GPU reset"

  [[nodiscard]] PcieLink pcie_link() const;      // an idle link may slow down
  [[nodiscard]] PcieLink max_pcie_link() const;  // of this card in this system
  [[nodiscard]] std::optional<std::uint32_t> pcie_replays() const;
  [[nodiscard]] int active_nvlinks() const;
  [[nodiscard]] std::optional<Fabric> fabric() const;

  // Records the Xid events from now on, for as long as the result lives. It is null where NVML cannot.
  [[nodiscard]] std::shared_ptr<nvml::EventSet> record_xids() const;
  // Those since the last call.
  [[nodiscard]] std::vector<int> take_xids(nvml::EventSet& events) const;

 private:
  const nvml::Functions* api_;
  nvml::Device* handle_;
};

}  // namespace fp8bench
