#include "bringup/fleet.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "bringup/node_names.hpp"
#include "bringup/rules.hpp"
#include "bringup/speed.hpp"

namespace fp8bench::bringup {
namespace {

// A later result replaces an earlier one. But a fault that comes and goes must not vanish with a lucky rerun.
void supersede(FleetGpu& held, FleetGpu later, std::optional<std::string>& failed_in) {
  if (later.file == held.file && later.verdict <= held.verdict) return;  // a second worker on the same GPU
  if (held.verdict == Grade::fail) failed_in = held.file;
  held = std::move(later);
}

void take_latest(std::vector<ReportDigest>& digests, Fleet& fleet, std::map<std::string, FleetNode>& nodes) {
  // Of reports from the same second, the one with the later file name counts as the later.
  std::sort(digests.begin(), digests.end(), [](const ReportDigest& a, const ReportDigest& b) {
    return std::tie(a.started, a.node.file) < std::tie(b.started, b.node.file);
  });
  std::map<std::string, std::size_t> places;
  std::vector<std::optional<std::string>> failed_in;
  for (ReportDigest& digest : digests) {
    const std::string node = node_key(digest.node.node);
    nodes[node] = std::move(digest.node);
    for (FleetGpu& gpu : digest.gpus) {
      const auto [place, is_new] = places.emplace(node + " " + gpu.uuid, fleet.gpus.size());
      if (is_new) {
        fleet.gpus.push_back(std::move(gpu));
        failed_in.emplace_back();
      } else {
        ++fleet.superseded_gpus;
        supersede(fleet.gpus[place->second], std::move(gpu), failed_in[place->second]);
      }
    }
  }
  for (std::size_t at = 0; at < fleet.gpus.size(); ++at) {
    FleetGpu& gpu = fleet.gpus[at];
    if (!failed_in[at] || gpu.verdict == Grade::fail) continue;
    gpu.verdict = std::max(gpu.verdict, Grade::warn);
    gpu.reasons.push_back("it failed earlier, in " + *failed_in[at]);
  }
}

void hold_against(const Speeds& median, FleetGpu& gpu) {
  gpu.tflops_share = *gpu.tflops / median.tflops;
  gpu.memory_share = *gpu.memory_gbps / median.memory_gbps;
  const Check check =
      check_speeds("", {*gpu.tflops, *gpu.memory_gbps}, median, kPeerLimits, "the fleet's median");
  gpu.outlier = check.status != CheckStatus::pass;
  if (!gpu.outlier) return;
  gpu.verdict = std::max(gpu.verdict, grade_of({check}));
  gpu.reasons.push_back(check.detail);
}

void compare_within_groups(Fleet& fleet) {
  std::map<std::string, std::vector<FleetGpu*>> groups;
  for (FleetGpu& gpu : fleet.gpus) {
    if (gpu.tflops) groups[describe_model(gpu.name, gpu.power_limit_w) + " " + gpu.method].push_back(&gpu);
  }
  for (const auto& [key, members] : groups) {
    std::vector<Speeds> healthy;
    for (const FleetGpu* gpu : members) {
      if (gpu->verdict != Grade::fail) healthy.push_back({*gpu->tflops, *gpu->memory_gbps});
    }
    if (healthy.empty()) continue;
    const Speeds median = median_speeds(healthy);
    const FleetGpu& first = *members.front();
    fleet.groups.push_back({first.name, first.power_limit_w, first.method, std::ssize(healthy), median.tflops,
                            median.memory_gbps});
    for (FleetGpu* gpu : members) hold_against(median, *gpu);
  }
}

void rank(std::vector<FleetGpu>& gpus) {
  std::sort(gpus.begin(), gpus.end(), [](const FleetGpu& a, const FleetGpu& b) {
    return std::tie(b.tflops_share, a.node, a.index) < std::tie(a.tflops_share, b.node, b.index);
  });
  std::int64_t ranked = 0;
  for (FleetGpu& gpu : gpus) {
    if (gpu.tflops_share) gpu.rank = ++ranked;
  }
  std::stable_sort(gpus.begin(), gpus.end(),
                   [](const FleetGpu& a, const FleetGpu& b) { return a.verdict < b.verdict; });
  std::reverse(gpus.begin(), gpus.end());
}

}  // namespace

ReportDigest digest_of(const NodeReport& report, const std::string& file) {
  ReportDigest digest{.node = {report.node, file, grade_of(report.checks), reasons_of(report.checks)},
                      .started = report.started,
                      .injected = report.injected_sm.has_value()};
  if (!report.complete) {
    digest.node.verdict = std::max(digest.node.verdict, Grade::undecided);
    digest.node.reasons.emplace_back("its run is incomplete");
  }
  for (const GpuRecord& gpu : report.gpus) {
    FleetGpu& entry = digest.gpus.emplace_back(FleetGpu{.node = report.node,
                                                        .file = file,
                                                        .index = gpu.inventory.index,
                                                        .uuid = gpu.inventory.uuid,
                                                        .name = gpu.inventory.name,
                                                        .power_limit_w = gpu.inventory.power_limit_w,
                                                        .method = gpu.method,
                                                        .verdict = grade_of(gpu.checks),
                                                        .reasons = reasons_of(gpu.checks)});
    if (const std::optional<Speeds> speeds = comparable_speeds(gpu)) {
      entry.tflops = speeds->tflops;
      entry.memory_gbps = speeds->memory_gbps;
    }
  }
  return digest;
}

Fleet survey_fleet(std::vector<ReportDigest> digests, const std::vector<std::string>& expected_nodes) {
  Fleet fleet{.reports = std::ssize(digests)};
  fleet.injected_reports =
      static_cast<std::int64_t>(std::erase_if(digests, std::mem_fn(&ReportDigest::injected)));
  std::map<std::string, FleetNode> nodes;
  take_latest(digests, fleet, nodes);
  fleet.nodes = std::ssize(nodes);
  for (const auto& [key, node] : nodes) {
    if (node.verdict != Grade::pass) fleet.troubled_nodes.push_back(node);
  }
  for (const std::string& name : expected_nodes) {
    if (nodes.try_emplace(node_key(name)).second) fleet.missing_nodes.push_back(name);
  }
  compare_within_groups(fleet);
  rank(fleet.gpus);
  return fleet;
}

Grade grade_of(const Fleet& fleet) {
  Grade grade = fleet.gpus.empty() || !fleet.missing_nodes.empty() ? Grade::undecided : Grade::pass;
  for (const FleetNode& node : fleet.troubled_nodes) grade = std::max(grade, node.verdict);
  for (const FleetGpu& gpu : fleet.gpus) grade = std::max(grade, gpu.verdict);
  return grade;
}

}  // namespace fp8bench::bringup
