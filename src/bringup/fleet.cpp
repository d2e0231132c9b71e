#include "bringup/fleet.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "bringup/burn_plan.hpp"
#include "bringup/conformity.hpp"
#include "bringup/node_history.hpp"
#include "bringup/node_names.hpp"
#include "bringup/rules.hpp"
#include "bringup/speed.hpp"
#include "os/clock.hpp"

namespace fp8bench::bringup {
namespace {

void hold_against(const SpeedGroup& group, FleetGpu& gpu) {
  gpu.tflops_share = *gpu.tflops / group.tflops;
  gpu.memory_share = *gpu.memory_gbps / group.memory_gbps;
  const Check check = check_speeds("", {*gpu.tflops, *gpu.memory_gbps}, {group.tflops, group.memory_gbps},
                                   kPeerLimits, "the fleet's median");
  gpu.outlier = check.status != CheckStatus::pass;
  // Where a setting explains the gap, the card is not known to be at fault.
  if (gpu.outlier)
    add_finding(gpu, gpu.card.runs_differently ? Grade::warn : grade_of({check}), check.detail);
}

// Absent if all have failed.
std::optional<SpeedGroup> group_of(const std::vector<FleetGpu*>& members) {
  std::vector<Speeds> healthy;
  std::optional<double> power_limit_w;  // some may not know theirs
  for (const FleetGpu* gpu : members) {
    if (gpu->verdict != Grade::fail) healthy.push_back({*gpu->tflops, *gpu->memory_gbps});
    if (!power_limit_w) power_limit_w = gpu->power_limit_w;
  }
  if (healthy.empty()) return std::nullopt;
  const Speeds median = median_speeds(healthy);
  const FleetGpu& first = *members.front();
  return SpeedGroup{first.name,          power_limit_w, first.method,
                    std::ssize(healthy), median.tflops, median.memory_gbps};
}

void compare_within_groups(Fleet& fleet) {
  std::map<std::string, std::vector<FleetGpu*>> groups;
  for (FleetGpu& gpu : fleet.gpus) {
    if (!gpu.tflops || gpu.card.runs_differently) continue;
    groups[(fleet.mixed ? describe_model(gpu.name, gpu.power_limit_w) : gpu.name) + " " + gpu.method]
        .push_back(&gpu);
  }
  for (const auto& [key, members] : groups) {
    const std::optional<SpeedGroup> group = group_of(members);
    if (!group) continue;
    fleet.groups.push_back(*group);
    for (FleetGpu* gpu : members) hold_against(*group, *gpu);
  }
}

// These enter no median. The burn's shape follows the SM count, so only its duration need be the group's.
void compare_odd_gpus(Fleet& fleet) {
  for (FleetGpu& gpu : fleet.gpus) {
    if (!gpu.tflops || !gpu.card.runs_differently) continue;
    const SpeedGroup* nearest = nullptr;
    for (const SpeedGroup& group : fleet.groups) {
      if (model_of(group.name) != model_of(gpu.name) || duration_in(group.method) != duration_in(gpu.method))
        continue;
      if (nearest == nullptr || group.method == gpu.method) nearest = &group;
    }
    if (nearest != nullptr) hold_against(*nearest, gpu);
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
  const double start_s = unix_seconds(report.started).value_or(0);
  ReportDigest digest{
      .node = {report.node, file, report.started, grade_of(report.checks), reasons_of(report.checks)},
      .start_s = start_s,
      .end_s = start_s + report.duration_s,
      .usable_gpus = report.usable_gpus,
      .injected = report.injected_sm.has_value()};
  if (!report.complete) add_finding(digest.node, Grade::undecided, "its run is incomplete");
  for (const GpuRecord& gpu : report.gpus) {
    const Inventory& card = gpu.inventory;
    FleetGpu& entry = digest.gpus.emplace_back(
        FleetGpu{.node = report.node,
                 .file = file,
                 .started = report.started,
                 .index = card.index,
                 .uuid = card.uuid,
                 .name = card.name,
                 .power_limit_w = card.power_limit_w,
                 .card = {card.pci_address, card.sm_count, card.driver, card.ecc, card.mig},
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

Fleet survey_fleet(std::vector<ReportDigest> digests, const FleetOptions& options) {
  Fleet fleet{.mixed = options.mixed, .reports = std::ssize(digests)};
  fleet.injected_reports =
      static_cast<std::int64_t>(std::erase_if(digests, std::mem_fn(&ReportDigest::injected)));
  std::vector<NodeState> nodes = follow_nodes(std::move(digests));
  if (!options.mixed) warn_of_differences(nodes);
  fleet.nodes = std::ssize(nodes);
  std::vector<std::vector<std::string>> names;
  for (NodeState& state : nodes) {
    if (state.node.verdict != Grade::pass) fleet.troubled_nodes.push_back(std::move(state.node));
    names.push_back(std::move(state.names));
    std::ranges::move(state.gpus, std::back_inserter(fleet.gpus));
    std::ranges::move(state.replaced_gpus, std::back_inserter(fleet.replaced_gpus));
    fleet.superseded_gpus += state.superseded_gpus;
  }
  std::ranges::stable_sort(fleet.troubled_nodes, std::greater{}, &FleetNode::verdict);
  fleet.missing_nodes = missing_nodes(options.expected_nodes, names);
  compare_within_groups(fleet);
  compare_odd_gpus(fleet);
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
