// Ranks the GPUs of many bring-up reports, and finds those that stand out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// What the survey needs of a GPU's inventory and links. A fleet view keeps only the first two.
struct CardSetup {
  std::optional<std::string> serial;
  std::string pci_address;
  int sm_count = 0;
  std::string driver;
  std::optional<bool> ecc;
  std::optional<bool> mig;
  std::string pcie;  // these two are empty where they are unknown
  std::string nvlinks;
  bool runs_differently = false;  // from most of its model, by a setting that changes its speed
};

struct FleetGpu {
  std::string node;
  std::string file;
  std::string started;
  int index = 0;
  std::string uuid;
  std::string name;
  std::optional<double> power_limit_w;
  CardSetup card;
  std::string method;
  std::optional<double> tflops;  // both are absent where the speeds are not comparable
  std::optional<double> memory_gbps;
  std::optional<double> tflops_share;  // of the group's median; absent where it has no peer
  std::optional<double> memory_share;
  std::optional<std::int64_t> rank;  // from 1, by tflops_share
  bool outlier = false;
  bool gave_wrong_bits = false;  // in this result; a fleet view does not keep it
  Grade verdict = Grade::pass;
  std::vector<std::string> reasons;
};

// What a report says of its node as a whole, such as that a GPU is missing.
struct FleetNode {
  std::string node;
  std::string file;
  std::string started;
  Grade verdict = Grade::pass;
  std::vector<std::string> reasons;
};

// To a FleetGpu or a FleetNode.
void add_finding(auto& result, Grade grade, const std::string& reason) {
  result.verdict = std::max(result.verdict, grade);
  result.reasons.push_back(reason);
}

// All that the fleet view keeps of one report.
struct ReportDigest {
  FleetNode node;
  double start_s = 0;  // Unix time
  double end_s = 0;
  std::optional<int> usable_gpus;
  bool injected = false;
  std::vector<FleetGpu> gpus;
};

ReportDigest digest_of(const NodeReport& report, const std::string& file);

struct Fleet {
  bool mixed = false;  // on purpose
  std::int64_t reports = 0;
  std::int64_t injected_reports = 0;  // left out
  std::int64_t superseded_gpus = 0;   // results that gave way to a later one for the same GPU
  std::int64_t nodes = 0;
  std::vector<std::string> missing_nodes;
  std::vector<FleetNode> troubled_nodes;
  std::vector<SpeedGroup> groups;       // also the baseline
  std::vector<FleetGpu> gpus;           // the worst verdicts first, and among equals the slowest
  std::vector<FleetGpu> replaced_gpus;  // their last results, which no longer count
};

struct FleetOptions {
  std::vector<std::string> expected_nodes;
  bool mixed = false;  // no setting is unusual, and each power limit and SM count has its own group
  std::vector<std::string> cleared;  // UUIDs, or their starts, of GPUs whose earlier failures no longer count
  std::optional<int> expected_gpus;  // on each node
  std::string expected_model;
};

// Throws InputError where a `cleared` UUID is not that of one GPU.
Fleet survey_fleet(std::vector<ReportDigest> digests, const FleetOptions& options);

// A missing node leaves the fleet undecided.
Grade grade_of(const Fleet& fleet);

// The nodes that have this verdict or a FAIL, themselves or on a GPU, as a Slurm host list. Throws CannotRun
// for a name that such a list cannot hold.
std::string drain_list(const Fleet& fleet, Grade verdict);

}  // namespace fp8bench::bringup
