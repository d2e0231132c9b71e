#include "commands/bringup/fleet.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/text/text.hpp"
#include "commands/bringup/card_models.hpp"
#include "commands/bringup/conformity.hpp"
#include "commands/bringup/link_rules.hpp"
#include "commands/bringup/node_history.hpp"
#include "commands/bringup/node_names.hpp"
#include "commands/bringup/peers.hpp"
#include "commands/bringup/rules.hpp"
#include "commands/bringup/speed.hpp"
#include "commands/bringup/wrong_bits.hpp"

namespace fp8bench::bringup {
namespace {

std::set<std::string> cleared_uuids(const std::vector<ReportDigest>& digests,
                                    const std::vector<std::string>& starts) {
  std::set<std::string> uuids;
  for (const std::string& start : starts) {
    std::set<std::string> found;
    for (const ReportDigest& digest : digests) {
      for (const FleetGpu& gpu : digest.gpus) {
        if (lower_case(gpu.uuid).starts_with(lower_case(start))) found.insert(gpu.uuid);
      }
    }
    if (found.size() != 1)
      throw InputError(fmt::format("--cleared: {} is the UUID of {} in these reports", start,
                                   counted(found.size(), "GPU")));
    uuids.merge(found);
  }
  return uuids;
}

void hold_to_order(NodeState& state, const FleetOptions& options) {
  if (state.gpu_count && state.gpu_count < options.expected_gpus) {
    add_finding(state.node, Grade::fail,
                fmt::format("it has {}, and {} were ordered", counted(*state.gpu_count, "usable GPU"),
                            *options.expected_gpus));
  }
  for (FleetGpu& gpu : state.gpus) {
    const std::string reason = describe_order(gpu.name, options.expected_model);
    if (!is_model(gpu.name, options.expected_model) && std::ranges::count(gpu.reasons, reason) == 0)
      add_finding(gpu, Grade::fail, reason);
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
      .injected = report.injection.any()};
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
                 .card = {card.serial, card.pci_address, card.sm_count, card.driver, card.ecc, card.mig,
                          gpu.links ? describe_pcie(*gpu.links) : "",
                          gpu.links ? std::to_string(gpu.links->nvlinks) : ""},
                 .method = gpu.method,
                 .gave_wrong_bits = gave_wrong_bits(gpu),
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
  const std::set<std::string> cleared = cleared_uuids(digests, options.cleared);
  std::vector<NodeState> nodes = follow_nodes(std::move(digests), cleared);
  if (!options.mixed) find_differences(nodes);
  fleet.nodes = std::ssize(nodes);
  std::vector<std::vector<std::string>> names;
  for (NodeState& state : nodes) {
    hold_to_order(state, options);
    if (state.node.verdict != Grade::pass) fleet.troubled_nodes.push_back(std::move(state.node));
    names.push_back(std::move(state.names));
    std::ranges::move(state.gpus, std::back_inserter(fleet.gpus));
    std::ranges::move(state.replaced_gpus, std::back_inserter(fleet.replaced_gpus));
    fleet.superseded_gpus += state.superseded_gpus;
  }
  std::ranges::stable_sort(fleet.troubled_nodes, std::greater{}, &FleetNode::verdict);
  fleet.missing_nodes = missing_nodes(options.expected_nodes, names);
  compare_with_peers(fleet);
  rank(fleet.gpus);
  return fleet;
}

Grade grade_of(const Fleet& fleet) {
  Grade grade = fleet.gpus.empty() || !fleet.missing_nodes.empty() ? Grade::undecided : Grade::pass;
  for (const FleetNode& node : fleet.troubled_nodes) grade = std::max(grade, node.verdict);
  for (const FleetGpu& gpu : fleet.gpus) grade = std::max(grade, gpu.verdict);
  return grade;
}

std::string drain_list(const Fleet& fleet, Grade verdict) {
  std::set<std::string> names;
  const auto add = [&](const auto& results) {
    for (const auto& result : results) {
      if (result.verdict == verdict || result.verdict == Grade::fail) names.insert(result.node);
    }
  };
  add(fleet.troubled_nodes);
  add(fleet.gpus);
  for (const std::string& name : names) {
    if (!is_host_name(name))
      throw CannotRun(
          fmt::format("the node `{}` must be drained, but a host list cannot hold its name", name));
  }
  return names.empty() ? "" : joined({names.begin(), names.end()}, ",") + "\n";
}

}  // namespace fp8bench::bringup
