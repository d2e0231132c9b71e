#include "device/nvml.hpp"

#include <dlfcn.h>

#include <array>

namespace fp8bench {
namespace {

// The values of NVML's enumerators and flags that are used here.
constexpr int kSuccess = 0;
constexpr int kSmClock = 1;
constexpr int kDieSensor = 0;
constexpr int kCorrected = 0;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;
constexpr unsigned long long kHardwareSlowdown = 0x08;
constexpr unsigned long long kThermalSlowdown = 0x20 | 0x40;
constexpr unsigned long long kPowerBrakeSlowdown = 0x80;

constexpr double kMilliwattsPerWatt = 1000;
using Text = std::array<char, 96>;

// Each function's signature follows from the arguments, so their types must be exactly those that NVML
// declares.
template <class... Arguments>
bool call_in(void* library, const char* name, Arguments... arguments) {
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == kSuccess;
}

void* loaded_library() {
  static void* const library = [] {
    void* opened = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return call_in(opened, "nvmlInit_v2") ? opened : nullptr;
  }();
  return library;
}

template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  return call_in(loaded_library(), name, arguments...);
}

// Calls a function that takes a device, then `selectors`, then the address of its one result.
template <class Value, class... Selectors>
std::optional<Value> query(void* device, const char* name, Selectors... selectors) {
  Value value{};
  if (device == nullptr || !call(name, device, selectors..., &value)) return std::nullopt;
  return value;
}

std::optional<bool> current_mode(void* device, const char* name) {
  unsigned current = 0;
  unsigned pending = 0;
  if (device == nullptr || !call(name, device, &current, &pending)) return std::nullopt;
  return current != 0;
}

std::optional<double> watts(std::optional<unsigned> milliwatts) {
  if (!milliwatts) return std::nullopt;
  return *milliwatts / kMilliwattsPerWatt;
}

void* device_by_uuid(const std::string& uuid) {
  void* device = nullptr;
  return call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) ? device : nullptr;
}

}  // namespace

std::string nvml_driver_version() {
  Text text{};
  return call("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()}) ? text.data() : "";
}

NvmlDevice::NvmlDevice(const std::string& uuid) : handle_(device_by_uuid(uuid)) {
  if (handle_ != nullptr || !uuid.starts_with("GPU-")) return;
  // CUDA gives a MIG instance's UUID as bare bytes, like that of a whole GPU.
  void* instance = device_by_uuid("MIG" + uuid.substr(3));
  handle_ = query<void*>(instance, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle").value_or(nullptr);
}

std::optional<std::string> NvmlDevice::serial() const {
  Text text{};
  if (handle_ == nullptr || !call("nvmlDeviceGetSerial", handle_, text.data(), unsigned{text.size()})) {
    return std::nullopt;
  }
  return text.data();
}

std::optional<double> NvmlDevice::power_limit_w() const {
  return watts(query<unsigned>(handle_, "nvmlDeviceGetEnforcedPowerLimit"));
}

std::optional<bool> NvmlDevice::ecc_enabled() const { return current_mode(handle_, "nvmlDeviceGetEccMode"); }

std::optional<bool> NvmlDevice::mig_enabled() const { return current_mode(handle_, "nvmlDeviceGetMigMode"); }

std::optional<double> NvmlDevice::sm_clock_mhz() const {
  return query<unsigned>(handle_, "nvmlDeviceGetClockInfo", kSmClock);
}

std::optional<double> NvmlDevice::power_w() const {
  return watts(query<unsigned>(handle_, "nvmlDeviceGetPowerUsage"));
}

std::optional<double> NvmlDevice::energy_j() const {
  const auto millijoules = query<unsigned long long>(handle_, "nvmlDeviceGetTotalEnergyConsumption");
  if (!millijoules) return std::nullopt;
  return static_cast<double>(*millijoules) / 1e3;
}

std::optional<double> NvmlDevice::temperature_c() const {
  return query<unsigned>(handle_, "nvmlDeviceGetTemperature", kDieSensor);
}

std::optional<Slowdowns> NvmlDevice::slowdowns() const {
  auto reasons = query<unsigned long long>(handle_, "nvmlDeviceGetCurrentClocksEventReasons");
  if (!reasons) reasons = query<unsigned long long>(handle_, "nvmlDeviceGetCurrentClocksThrottleReasons");
  if (!reasons) return std::nullopt;
  return Slowdowns{.hardware = (*reasons & kHardwareSlowdown) != 0,
                   .thermal = (*reasons & kThermalSlowdown) != 0,
                   .power_brake = (*reasons & kPowerBrakeSlowdown) != 0};
}

std::optional<std::int64_t> NvmlDevice::corrected_ecc_errors() const {
  return query<unsigned long long>(handle_, "nvmlDeviceGetTotalEccErrors", kCorrected, kSinceDriverLoad);
}

std::optional<std::int64_t> NvmlDevice::uncorrectable_ecc_errors() const {
  return query<unsigned long long>(handle_, "nvmlDeviceGetTotalEccErrors", kUncorrected, kSinceDriverLoad);
}

std::optional<RowRemaps> NvmlDevice::row_remaps() const {
  unsigned corrected_rows = 0;
  unsigned uncorrected_rows = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (handle_ == nullptr ||
      !call("nvmlDeviceGetRemappedRows", handle_, &corrected_rows, &uncorrected_rows, &pending, &failed)) {
    return std::nullopt;
  }
  return RowRemaps{.pending = pending != 0, .failed = failed != 0};
}

}  // namespace fp8bench
