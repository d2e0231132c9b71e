// The record of a bring-up: the facts that the workers gather, and the checks that rules.hpp draws from them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/core/names.hpp"
#include "bench/device/nvml.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

constexpr auto names_of(Fabric /*tag*/) {
  using enum Fabric;
  return named<Fabric>(
      {{joining, "joining"}, {joined, "joined"}, {degraded, "degraded"}, {failed, "failed"}});
}

}  // namespace fp8bench

namespace fp8bench::bringup {

// From the best to the worst, so std::max joins two.
enum class Grade : std::uint8_t { pass, warn, undecided, fail };
// `skip` does not apply to this run. `unknown` applies, but its counter cannot be read.
enum class CheckStatus : std::uint8_t { skip, pass, unknown, warn, undecided, fail };
// How a GPU's worker ended. `unfinished` also describes one that still runs, and `cannot_run` is no fault of
// the card, such as memory that another job holds.
enum class Ending : std::uint8_t { unfinished, finished, cannot_run, error, crashed, hung };

constexpr auto names_of(Grade /*tag*/) {
  using enum Grade;
  return named<Grade>({{pass, "PASS"}, {warn, "WARN"}, {undecided, "UNDECIDED"}, {fail, "FAIL"}});
}
constexpr auto names_of(CheckStatus /*tag*/) {
  using enum CheckStatus;
  return named<CheckStatus>({{skip, "skip"},
                             {pass, "pass"},
                             {unknown, "unknown"},
                             {warn, "warn"},
                             {undecided, "undecided"},
                             {fail, "fail"}});
}
constexpr auto names_of(Ending /*tag*/) {
  using enum Ending;
  return named<Ending>({{unfinished, "unfinished"},
                        {finished, "finished"},
                        {cannot_run, "cannot_run"},
                        {error, "error"},
                        {crashed, "crashed"},
                        {hung, "hung"}});
}

struct Check {
  std::string name;
  CheckStatus status = CheckStatus::pass;
  std::string detail;
};

struct Inventory {
  int index = 0;
  std::string name;
  std::string uuid;
  std::optional<std::string> serial;
  std::string pci_address;
  int sm = 0;
  int sm_count = 0;
  std::int64_t memory_bytes = 0;
  std::string driver;
  std::optional<double> power_limit_w;
  std::optional<double> default_power_limit_w;
  std::optional<double> max_sm_clock_mhz;
  std::optional<double> peak_memory_gbps;  // from the memory's clock and width
  std::optional<bool> ecc;
  std::optional<bool> mig;
};

// What cannot be read is absent.
struct Counters {
  std::optional<std::int64_t> corrected_ecc_errors;  // these two since the driver was loaded
  std::optional<std::int64_t> uncorrectable_ecc_errors;
  std::optional<std::int64_t> lifetime_corrected_ecc_errors;
  std::optional<std::int64_t> lifetime_uncorrectable_ecc_errors;
  std::optional<bool> sram_threshold_exceeded;
  std::optional<std::int64_t> corrected_remapped_rows;
  std::optional<std::int64_t> uncorrectable_remapped_rows;
  std::optional<bool> row_remap_pending;
  std::optional<bool> row_remap_failed;
  std::optional<bool> channel_repair_pending;
  std::optional<bool> tpc_repair_pending;
  std::optional<std::string> recovery_action;
};

struct KnownAnswer {
  std::string name;
  Status status = Status::pass;
  std::int64_t checked = 0;  // elements
  std::string reason;        // unless it passed
};

// One wrong element of the burn's output.
struct Mismatch {
  int seed = 0;  // which of the sets of inputs
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t expected_bits = 0;
  std::int64_t found_bits = 0;
  std::optional<int> sm;  // cuBLASLt does not tell
};

struct FaultySm {
  int sm = 0;
  std::int64_t wrong_tiles = 0;
  std::int64_t computed_tiles = 0;
};

// A place in the output that comes out wrong whichever SM computes it.
struct FaultyPlace {
  std::int64_t wrong_tiles = 0;
  int sms = 0;  // that got it wrong
  Mismatch first;
};

struct Corruption {
  std::int64_t passes = 0;
  std::int64_t compared = 0;    // elements
  std::int64_t mismatches = 0;  // elements
  int sms_covered = 0;
  std::vector<int> idle_sms;
  int least_sms_per_tile = 0;
  std::optional<Mismatch> example;
  std::vector<FaultySm> faulty_sms;
  std::int64_t faulty_place_count = 0;
  std::vector<FaultyPlace> faulty_places;  // the worst few
  std::int64_t untraced_tiles = 0;         // wrong tiles that follow neither an SM nor a place
};

// Neighbouring pages of the tested memory that held wrong words. Its addresses are offsets in that memory.
struct MemoryFault {
  std::int64_t first_byte = 0;
  std::int64_t last_byte = 0;
  std::int64_t wrong_words = 0;  // of 32 bits, counted again in each sweep
  std::int64_t bits = 0;         // that were wrong in any of them
};

struct MemoryTest {
  std::int64_t sweeps = 0;
  std::int64_t operand_moves = 0;  // of the burn's inputs, to another place in it
  std::int64_t wrong_words = 0;
  std::int64_t fault_count = 0;
  std::vector<MemoryFault> faults;  // the first few
};

// One of the loads beside the burn.
struct LoadResult {
  std::string name;
  Status first_pass = Status::pass;  // of each interlude, as the model judges it
  std::string reason;                // unless that passed
  std::int64_t passes = 0;           // that were compared with a first one
  std::int64_t mismatches = 0;       // words of 16 bytes
  std::optional<double> sm_clock_mhz;
  std::optional<int> faulty_sm;
};

// What cannot be read or run is absent.
struct Links {
  std::optional<int> pcie_generation;  // these two are the highest seen during the copies
  std::optional<int> pcie_width;
  std::optional<int> max_pcie_generation;
  std::optional<int> max_pcie_width;
  std::optional<std::int64_t> pcie_replays;  // during the test
  int nvlinks = 0;                           // active at its start
  int lost_nvlinks = 0;
  std::optional<Fabric> fabric;
  std::optional<std::vector<int>> xids;  // each number once
  std::optional<double> to_host_gbps;
  std::optional<double> from_host_gbps;
  std::optional<double> to_peer_gbps;  // to the GPU that it reaches fastest
  std::vector<std::string> wrong_copies;
};

// One entry a second in each list. A reading that failed is NaN.
struct Series {
  std::vector<double> time_s;
  std::vector<double> tflops;
  std::vector<double> sm_clock_mhz;
  std::vector<double> power_w;
  std::vector<double> temperature_c;
};

inline constexpr std::array kSeriesLists{&Series::time_s, &Series::tflops, &Series::sm_clock_mhz,
                                         &Series::power_w, &Series::temperature_c};

inline constexpr const char* kStartUp = "start-up";

struct GpuRecord {
  Inventory inventory;
  bool shared = false;            // several workers took turns on it, so its speeds mean nothing
  std::optional<bool> disturbed;  // by another process, with the same effect; absent where nobody looked
  int worker_pid = 0;             // the driver's Xid messages name it
  std::string stage = kStartUp;
  Ending ending = Ending::unfinished;
  std::string ending_detail;
  std::vector<KnownAnswer> known_answers;
  std::string method;  // speeds compare only where it is the same
  std::optional<double> memory_gbps;
  std::optional<Corruption> corruption;
  std::optional<std::int64_t> memory_tested_bytes;
  std::optional<MemoryTest> memory;
  std::vector<LoadResult> loads;
  std::optional<Links> links;
  Series series;
  std::optional<double> unchecked_tflops;  // measured straight after the series
  Counters counters_before;
  std::optional<Counters> counters_after;
  std::optional<std::vector<std::string>> slowdowns;  // every kind that counts; absent if unreadable
  int hardware_slowdown_readings = 0;                 // these two count also those that did not last
  int software_thermal_readings = 0;
  std::vector<Check> checks;
};

// Faults that are made on purpose, to watch the checks find them.
struct Injection {
  std::optional<int> sm;
  std::optional<std::int64_t> memory_offset;

  [[nodiscard]] bool any() const { return sm || memory_offset; }
};

struct NodeReport {
  bool complete = false;
  std::string node;
  std::string started;  // UTC, ISO 8601
  double duration_s = 0;
  ToolInfo tool;
  std::optional<std::int64_t> seed;
  std::optional<double> memory_share;  // of the free memory, that was to be tested
  Injection injection;
  bool mixed = false;  // its GPUs differ on purpose
  std::optional<int> expected_gpus;
  std::string expected_model;
  std::optional<int> usable_gpus;  // visible and with FP8, chosen or not; absent if a signal came first
  std::vector<std::string> unusable_gpus;  // visible, but without FP8
  std::string why_no_gpu;                  // where `gpus` is empty
  std::string peer_copy_failure;           // how the copies between its GPUs ended, if badly
  std::vector<std::string> not_tested;
  std::vector<Check> checks;  // of the node as a whole
  std::vector<GpuRecord> gpus;
};

// The median speeds of healthy GPUs that are alike and were measured alike. A baseline is a list of these.
struct SpeedGroup {
  std::string name;
  std::optional<double> power_limit_w;
  std::string method;
  std::int64_t gpus = 0;
  double tflops = 0;
  double memory_gbps = 0;
};

}  // namespace fp8bench::bringup
