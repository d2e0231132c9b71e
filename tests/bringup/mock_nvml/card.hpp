// Stand-ins for libnvidia-ml.so.1 with one GPU, whose state a test sets. They take their numbers and layouts
// from nvml.h, and nothing from the code under test.
#pragma once

namespace fp8bench::mock {

inline constexpr int kSuccess = 0;
inline constexpr int kInvalidArgument = 2;
inline constexpr int kNotSupported = 3;
inline constexpr int kNoPermission = 4;
inline constexpr int kNotFound = 6;
inline constexpr int kDriverNotLoaded = 9;
inline constexpr int kTimeout = 10;
inline constexpr int kVersionMismatch = 25;

struct Card {
  bool loaded = true;
  bool root = true;
  bool mig = false;
  unsigned limit_mw = 700'000;
  unsigned long long reasons = 0x04;         // the software power cap
  unsigned long long ecc_errors[2][2] = {};  // corrected or not; volatile or aggregate
  unsigned corrected_rows = 0;
  unsigned uncorrectable_rows = 0;
  unsigned remap_pending = 0;
  unsigned remap_failed = 0;
  unsigned sram_threshold_exceeded = 0;
  unsigned channel_repair = 0;
  unsigned tpc_repair = 0;
  unsigned recovery_action = 0;
  bool hides_links = false;  // as a virtual machine may
  unsigned pcie_generation = 5;
  unsigned pcie_width = 16;
  unsigned max_pcie_width = 16;
  unsigned pcie_replays = 0xFFFFFFF0;
  unsigned nvlinks = 18;
  unsigned nvlinks_down = 0;  // a mask
  unsigned fabric_state = 3;
  unsigned fabric_status = 0;
  unsigned fabric_health = 0xAA;
  bool records_xids = false;
  unsigned long long next_xid = 0;
};

struct FieldValue {
  unsigned field_id;
  unsigned scope_id;
  long long timestamp;
  long long latency_usec;
  int value_type;
  int status;
  unsigned value;
  unsigned rest_of_union;
};

// It is also the GPU's handle.
extern "C" Card* mock_card();

template <class Value>
int give(Value value, Value* result) {
  *result = value;
  return kSuccess;
}

}  // namespace fp8bench::mock
