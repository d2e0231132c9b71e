// The part of NVML's interface that the project uses, found at run time. It follows nvml.h of CUDA 13, which
// a toolkit may lack and a build without CUDA always does.
#pragma once

namespace fp8bench::nvml {

enum class Result : int { success = 0, not_supported = 3 };
enum class Clock : int { sm = 1 };
enum class Sensor : int { die = 0 };
enum class ErrorKind : int { corrected = 0, uncorrected = 1 };
enum class Counter : int { since_driver_load = 0, lifetime = 1 };
enum class Field : unsigned { instant_power = 186, recovery_action = 230 };

// Among the reasons for a lower clock.
inline constexpr unsigned long long kHardwareSlowdown = 0x08;
inline constexpr unsigned long long kSoftwareThermalSlowdown = 0x20;
inline constexpr unsigned long long kHardwareThermalSlowdown = 0x40;
inline constexpr unsigned long long kPowerBrakeSlowdown = 0x80;

inline constexpr unsigned long long kXidEvents = 0x08;
inline constexpr unsigned kMostNvlinks = 36;

struct Device;
struct EventSet;

// The driver refuses a struct unless it opens with its own size and revision.
template <class Struct>
inline constexpr unsigned kFirstRevision = sizeof(Struct) | 1U << 24;

struct Temperature {
  unsigned version = kFirstRevision<Temperature>;
  Sensor sensor = Sensor::die;
  int celsius = 0;
};

struct SramStatus {
  unsigned version = kFirstRevision<SramStatus>;
  unsigned long long counts[11] = {};
  unsigned threshold_exceeded = 0;
};

struct RepairStatus {
  unsigned version = kFirstRevision<RepairStatus>;
  unsigned channel_pending = 0;
  unsigned tpc_pending = 0;
};

struct FabricInfo {
  enum class State : unsigned char { not_supported, not_started, in_progress, completed };

  unsigned version = sizeof(FabricInfo) | 2U << 24;
  unsigned char cluster[16] = {};
  Result status{};  // once it is completed
  unsigned clique = 0;
  State state{};
  unsigned health = 0;  // two bits for each finding, which are 1 where it holds
};

struct EventData {
  Device* device = nullptr;
  unsigned long long type = 0;
  unsigned long long xid = 0;
  unsigned instances[2] = {};
};

struct FieldValue {
  Field field{};
  unsigned scope = 0;
  long long timestamp_us = 0;
  long long latency_us = 0;
  int value_type = 0;
  Result result{};
  unsigned long long value = 0;  // a union; a narrower integer fills its low bytes
};

// Each is named as in the library, less the prefix "nvml", and followed by its parameters.
#define FP8BENCH_NVML_FUNCTIONS(X)                                                                 \
  X(Init_v2, void)                                                                                 \
  X(SystemGetDriverVersion, char* text, unsigned size)                                             \
  X(DeviceGetHandleByUUID, const char* uuid, Device**)                                             \
  X(DeviceGetDeviceHandleFromMigDeviceHandle, Device* instance, Device**)                          \
  X(DeviceGetSerial, Device*, char* text, unsigned size)                                           \
  X(DeviceGetEnforcedPowerLimit, Device*, unsigned* milliwatts)                                    \
  X(DeviceGetPowerManagementDefaultLimit, Device*, unsigned* milliwatts)                           \
  X(DeviceGetEccMode, Device*, unsigned* current, unsigned* pending)                               \
  X(DeviceGetMigMode, Device*, unsigned* current, unsigned* pending)                               \
  X(DeviceGetClockInfo, Device*, Clock, unsigned* megahertz)                                       \
  X(DeviceGetPowerUsage, Device*, unsigned* milliwatts)                                            \
  X(DeviceGetTotalEnergyConsumption, Device*, unsigned long long* millijoules)                     \
  X(DeviceGetTemperatureV, Device*, Temperature*)                                                  \
  X(DeviceGetTemperature, Device*, Sensor, unsigned* celsius)                                      \
  X(DeviceGetCurrentClocksEventReasons, Device*, unsigned long long* reasons)                      \
  X(DeviceGetCurrentClocksThrottleReasons, Device*, unsigned long long* reasons)                   \
  X(DeviceGetTotalEccErrors, Device*, ErrorKind, Counter, unsigned long long* errors)              \
  X(DeviceGetSramEccErrorStatus, Device*, SramStatus*)                                             \
  X(DeviceGetRemappedRows, Device*, unsigned* corrected, unsigned* uncorrected, unsigned* pending, \
    unsigned* failed)                                                                              \
  X(DeviceGetRepairStatus, Device*, RepairStatus*)                                                 \
  X(DeviceGetCurrPcieLinkGeneration, Device*, unsigned* generation)                                \
  X(DeviceGetCurrPcieLinkWidth, Device*, unsigned* lanes)                                          \
  X(DeviceGetMaxPcieLinkGeneration, Device*, unsigned* generation)                                 \
  X(DeviceGetMaxPcieLinkWidth, Device*, unsigned* lanes)                                           \
  X(DeviceGetPcieReplayCounter, Device*, unsigned* replays)                                        \
  X(DeviceGetNvLinkState, Device*, unsigned link, unsigned* active)                                \
  X(DeviceGetGpuFabricInfoV, Device*, FabricInfo*)                                                 \
  X(EventSetCreate, EventSet**)                                                                    \
  X(EventSetFree, EventSet*)                                                                       \
  X(DeviceRegisterEvents, Device*, unsigned long long types, EventSet*)                            \
  X(EventSetWait_v2, EventSet*, EventData*, unsigned milliseconds)                                 \
  X(DeviceGetFieldValues, Device*, int count, FieldValue*)

// Those that the driver lacks are null.
struct Functions {
#define FP8BENCH_DECLARE(name, ...) \
  Result (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  FP8BENCH_NVML_FUNCTIONS(FP8BENCH_DECLARE)
#undef FP8BENCH_DECLARE
};

// All are null if the library is missing or does not start.
Functions load_functions(const char* library);

// Those of the installed driver, loaded on first use.
const Functions& driver_functions();

}  // namespace fp8bench::nvml
