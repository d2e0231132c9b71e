// Ranks the GPUs of many bring-up reports, and finds those that stand out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bringup/record.hpp"

namespace fp8bench::bringup {

struct FleetGpu {
  std::string node;
  std::string file;
  int index = 0;
  std::string uuid;
  std::string name;
  std::optional<double> power_limit_w;
  std::string method;
  std::optional<double> tflops;  // both are absent where the speeds are not comparable
  std::optional<double> memory_gbps;
  std::optional<double> tflops_share;  // of the group's median
  std::optional<double> memory_share;
  std::optional<std::int64_t> rank;  // from 1, by tflops_share
  bool outlier = false;
  Grade verdict = Grade::pass;
  std::vector<std::string> reasons;
};

// What a report says of its node as a whole, such as that a GPU is missing.
struct FleetNode {
  std::string node;
  std::string file;
  Grade verdict = Grade::pass;
  std::vector<std::string> reasons;
};

// All that the fleet view keeps of one report.
struct ReportDigest {
  FleetNode node;
  std::string started;
  bool injected = false;
  std::vector<FleetGpu> gpus;
};

ReportDigest digest_of(const NodeReport& report, const std::string& file);

struct Fleet {
  std::int64_t reports = 0;
  std::int64_t injected_reports = 0;  // left out
  std::int64_t superseded_gpus = 0;   // results that gave way to a later one for the same GPU
  std::int64_t nodes = 0;
  std::vector<std::string> missing_nodes;
  std::vector<FleetNode> troubled_nodes;
  std::vector<SpeedGroup> groups;  // also the baseline
  std::vector<FleetGpu> gpus;      // the worst verdicts first, and among equals the slowest
};

Fleet survey_fleet(std::vector<ReportDigest> digests, const std::vector<std::string>& expected_nodes);

// A missing node leaves the fleet undecided.
Grade grade_of(const Fleet& fleet);

}  // namespace fp8bench::bringup
