// Read-only access to NVML, the driver's management library. It is loaded on first use, so the program starts
// without a driver and builds without nvml.h. Whatever cannot be read is absent; nothing here throws.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fp8bench {

// Such as "580.95.05"; empty without a driver.
std::string nvml_driver_version();

// Why the clock is being held down. The software power cap, which is normal under load, is not among these.
struct Slowdowns {
  bool hardware = false;
  bool thermal = false;  // by hardware or by the driver
  bool power_brake = false;
};

struct RowRemaps {
  bool pending = false;
  bool failed = false;
};

class NvmlDevice {
 public:
  // `uuid` is as nvidia-smi prints it: "GPU-" and 8-4-4-4-12 hex digits. A MIG instance gives its whole GPU.
  explicit NvmlDevice(const std::string& uuid);

  [[nodiscard]] std::optional<std::string> serial() const;
  [[nodiscard]] std::optional<double> power_limit_w() const;
  [[nodiscard]] std::optional<bool> ecc_enabled() const;
  [[nodiscard]] std::optional<bool> mig_enabled() const;

  [[nodiscard]] std::optional<double> sm_clock_mhz() const;
  [[nodiscard]] std::optional<double> power_w() const;
  [[nodiscard]] std::optional<double> energy_j() const;  // since the driver was loaded
  [[nodiscard]] std::optional<double> temperature_c() const;
  [[nodiscard]] std::optional<Slowdowns> slowdowns() const;

  // Counted since the driver was loaded.
  [[nodiscard]] std::optional<std::int64_t> corrected_ecc_errors() const;
  [[nodiscard]] std::optional<std::int64_t> uncorrectable_ecc_errors() const;
  [[nodiscard]] std::optional<RowRemaps> row_remaps() const;

 private:
  void* handle_ = nullptr;
};

}  // namespace fp8bench
