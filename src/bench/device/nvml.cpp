#include "bench/device/nvml.hpp"

#include <array>

namespace fp8bench {
namespace {

constexpr double kMilliwattsPerWatt = 1000;
using Text = std::array<char, 96>;

bool call(auto* function, auto... arguments) {
  return function != nullptr && function(arguments...) == nvml::Result::success;
}

bool ask(nvml::Device* device, auto* function, auto... arguments) {
  return device != nullptr && call(function, device, arguments...);
}

// Calls a function that takes a device, then `selectors`, then the address of its one result.
template <class Value>
std::optional<Value> query(nvml::Device* device, auto* function, auto... selectors) {
  Value value{};
  if (!ask(device, function, selectors..., &value)) return std::nullopt;
  return value;
}

std::optional<bool> current_mode(nvml::Device* device, auto* function) {
  unsigned current = 0;
  unsigned pending = 0;
  if (!ask(device, function, &current, &pending)) return std::nullopt;
  return current != 0;
}

std::optional<double> watts(nvml::Device* device, auto* function) {
  const auto milliwatts = query<unsigned>(device, function);
  if (!milliwatts) return std::nullopt;
  return *milliwatts / kMilliwattsPerWatt;
}

std::optional<unsigned> field_value(const nvml::Functions& api, nvml::Device* device, nvml::Field field) {
  nvml::FieldValue reading{.field = field};
  // The call also succeeds for a field that the driver does not know.
  if (!ask(device, api.DeviceGetFieldValues, 1, &reading) || reading.result != nvml::Result::success)
    return std::nullopt;
  return static_cast<unsigned>(reading.value);
}

nvml::Device* device_by_uuid(const nvml::Functions& api, const std::string& uuid) {
  nvml::Device* device = nullptr;
  return call(api.DeviceGetHandleByUUID, uuid.c_str(), &device) ? device : nullptr;
}

}  // namespace

std::string nvml_driver_version(const nvml::Functions& api) {
  Text text{};
  return call(api.SystemGetDriverVersion, text.data(), unsigned{text.size()}) ? text.data() : "";
}

NvmlDevice::NvmlDevice(const std::string& uuid, const nvml::Functions& api)
    : api_(&api), handle_(device_by_uuid(api, uuid)) {
  if (handle_ != nullptr || !uuid.starts_with("GPU-")) return;
  // CUDA gives a MIG instance's UUID as bare bytes, like that of a whole GPU.
  nvml::Device* instance = device_by_uuid(api, "MIG" + uuid.substr(3));
  handle_ = query<nvml::Device*>(instance, api.DeviceGetDeviceHandleFromMigDeviceHandle).value_or(nullptr);
}

std::optional<std::string> NvmlDevice::serial() const {
  Text text{};
  if (!ask(handle_, api_->DeviceGetSerial, text.data(), unsigned{text.size()})) return std::nullopt;
  return text.data();
}

std::optional<double> NvmlDevice::power_limit_w() const {
  return watts(handle_, api_->DeviceGetEnforcedPowerLimit);
}

std::optional<double> NvmlDevice::default_power_limit_w() const {
  return watts(handle_, api_->DeviceGetPowerManagementDefaultLimit);
}

std::optional<bool> NvmlDevice::ecc_enabled() const { return current_mode(handle_, api_->DeviceGetEccMode); }

std::optional<bool> NvmlDevice::mig_enabled() const { return current_mode(handle_, api_->DeviceGetMigMode); }

std::optional<double> NvmlDevice::sm_clock_mhz() const {
  return query<unsigned>(handle_, api_->DeviceGetClockInfo, nvml::Clock::sm);
}

std::optional<double> NvmlDevice::power_w() const { return watts(handle_, api_->DeviceGetPowerUsage); }

std::optional<double> NvmlDevice::instant_power_w() const {
  const std::optional<unsigned> milliwatts = field_value(*api_, handle_, nvml::Field::instant_power);
  if (!milliwatts) return std::nullopt;
  return *milliwatts / kMilliwattsPerWatt;
}

std::optional<double> NvmlDevice::energy_j() const {
  const auto millijoules = query<unsigned long long>(handle_, api_->DeviceGetTotalEnergyConsumption);
  if (!millijoules) return std::nullopt;
  return static_cast<double>(*millijoules) / 1e3;
}

std::optional<double> NvmlDevice::temperature_c() const {
  if (const auto reading = query<nvml::Temperature>(handle_, api_->DeviceGetTemperatureV))
    return reading->celsius;
  return query<unsigned>(handle_, api_->DeviceGetTemperature, nvml::Sensor::die);
}

std::optional<Slowdowns> NvmlDevice::slowdowns() const {
  auto reasons = query<unsigned long long>(handle_, api_->DeviceGetCurrentClocksEventReasons);
  if (!reasons) reasons = query<unsigned long long>(handle_, api_->DeviceGetCurrentClocksThrottleReasons);
  if (!reasons) return std::nullopt;
  return Slowdowns{.hardware = (*reasons & nvml::kHardwareSlowdown) != 0,
                   .hardware_thermal = (*reasons & nvml::kHardwareThermalSlowdown) != 0,
                   .software_thermal = (*reasons & nvml::kSoftwareThermalSlowdown) != 0,
                   .power_brake = (*reasons & nvml::kPowerBrakeSlowdown) != 0};
}

std::optional<std::int64_t> NvmlDevice::ecc_errors(nvml::ErrorKind kind, nvml::Counter counter) const {
  return query<unsigned long long>(handle_, api_->DeviceGetTotalEccErrors, kind, counter);
}

std::optional<bool> NvmlDevice::sram_threshold_exceeded() const {
  const auto status = query<nvml::SramStatus>(handle_, api_->DeviceGetSramEccErrorStatus);
  if (!status) return std::nullopt;
  return status->threshold_exceeded != 0;
}

std::optional<RowRemaps> NvmlDevice::row_remaps() const {
  RowRemaps remaps;
  unsigned pending = 0;
  unsigned failed = 0;
  if (!ask(handle_, api_->DeviceGetRemappedRows, &remaps.corrected_rows, &remaps.uncorrectable_rows, &pending,
           &failed)) {
    return std::nullopt;
  }
  remaps.pending = pending != 0;
  remaps.failed = failed != 0;
  return remaps;
}

std::optional<PendingRepairs> NvmlDevice::pending_repairs() const {
  const auto status = query<nvml::RepairStatus>(handle_, api_->DeviceGetRepairStatus);
  if (!status) return std::nullopt;
  return PendingRepairs{.channel = status->channel_pending != 0, .tpc = status->tpc_pending != 0};
}

std::optional<std::string> NvmlDevice::recovery_action() const {
  constexpr std::array kActions{"none",      "GPU reset",       "node reboot",
                                "drain P2P", "drain and reset", "recover IMEX domain",
                                "bus reset", "system reboot"};
  const std::optional<unsigned> action = field_value(*api_, handle_, nvml::Field::recovery_action);
  if (!action) return std::nullopt;
  return *action < kActions.size() ? kActions[*action] : "action " + std::to_string(*action);
}

PcieLink NvmlDevice::pcie_link() const {
  return {query<unsigned>(handle_, api_->DeviceGetCurrPcieLinkGeneration),
          query<unsigned>(handle_, api_->DeviceGetCurrPcieLinkWidth)};
}

PcieLink NvmlDevice::max_pcie_link() const {
  return {query<unsigned>(handle_, api_->DeviceGetMaxPcieLinkGeneration),
          query<unsigned>(handle_, api_->DeviceGetMaxPcieLinkWidth)};
}

std::optional<std::uint32_t> NvmlDevice::pcie_replays() const {
  return query<unsigned>(handle_, api_->DeviceGetPcieReplayCounter);
}

int NvmlDevice::active_nvlinks() const {
  int active = 0;
  for (unsigned link = 0; link < nvml::kMostNvlinks; ++link)
    active += query<unsigned>(handle_, api_->DeviceGetNvLinkState, link) == 1U ? 1 : 0;
  return active;
}

std::optional<Fabric> NvmlDevice::fabric() const {
  using State = nvml::FabricInfo::State;
  constexpr unsigned kDegradedBandwidth = 0, kUnhealthyRoute = 4;
  const auto info = query<nvml::FabricInfo>(handle_, api_->DeviceGetGpuFabricInfoV);
  if (!info || info->state == State::not_supported) return std::nullopt;
  if (info->state != State::completed) return Fabric::joining;
  if (info->status == nvml::Result::not_supported) return std::nullopt;
  if (info->status != nvml::Result::success) return Fabric::failed;
  const auto holds = [&](unsigned finding) { return (info->health >> finding & 3U) == 1; };
  return holds(kDegradedBandwidth) || holds(kUnhealthyRoute) ? Fabric::degraded : Fabric::joined;
}

std::shared_ptr<nvml::EventSet> NvmlDevice::record_xids() const {
  nvml::EventSet* set = nullptr;
  if (!call(api_->EventSetCreate, &set)) return nullptr;
  std::shared_ptr<nvml::EventSet> events(set,
                                         [free = api_->EventSetFree](nvml::EventSet* it) { call(free, it); });
  return ask(handle_, api_->DeviceRegisterEvents, nvml::kXidEvents, set) ? events : nullptr;
}

std::vector<int> NvmlDevice::take_xids(nvml::EventSet& events) const {
  constexpr std::size_t kMost = 64;  // a storm must not hold up the test
  std::vector<int> xids;
  nvml::EventData event;
  while (xids.size() < kMost && call(api_->EventSetWait_v2, &events, &event, 0U))
    xids.push_back(static_cast<int>(event.xid));
  return xids;
}

}  // namespace fp8bench
