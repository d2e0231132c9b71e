#include "commands/bringup/peers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "commands/bringup/burn_plan.hpp"
#include "commands/bringup/card_models.hpp"
#include "commands/bringup/rules.hpp"
#include "commands/bringup/speed.hpp"

namespace fp8bench::bringup {
namespace {

// Counts GPUs, and the nodes that they are in.
struct Census {
  std::int64_t gpus = 0;
  std::set<std::string_view> nodes;

  void add(const FleetGpu& gpu) {
    ++gpus;
    nodes.insert(gpu.node);
  }
  [[nodiscard]] bool reaches_beyond(const std::string& node) const {
    return nodes.size() > nodes.count(node);
  }
};

// GPUs that are alike and were measured alike. Its figures leave out those that had failed.
struct PeerGroup {
  std::vector<FleetGpu*> members;
  Census healthy;
  SpeedGroup medians;
  // The higher of the two middle values. Where half of a group is slow, the median lies between the halves
  // and would hide half of the gap.
  Speeds upper;

  [[nodiscard]] Speeds speeds() const { return {medians.tflops, medians.memory_gbps}; }
};

Speeds speeds_of(const FleetGpu& gpu) { return {*gpu.tflops, *gpu.memory_gbps}; }

void measure(PeerGroup& group) {
  std::vector<Speeds> healthy;
  std::optional<double> power_limit_w;  // some may not know theirs
  for (const FleetGpu* gpu : group.members) {
    if (!power_limit_w) power_limit_w = gpu->power_limit_w;
    if (gpu->verdict == Grade::fail) continue;
    healthy.push_back(speeds_of(*gpu));
    group.healthy.add(*gpu);
  }
  const Speeds median = median_speeds(healthy);
  const FleetGpu& first = *group.members.front();
  group.medians = {first.name,         power_limit_w, first.method,
                   group.healthy.gpus, median.tflops, median.memory_gbps};
  if (healthy.size() % 2 == 0) healthy.push_back({INFINITY, INFINITY});
  group.upper = median_speeds(healthy);
}

void hold_against(const PeerGroup& group, FleetGpu& gpu) {
  gpu.tflops_share = *gpu.tflops / group.medians.tflops;
  gpu.memory_share = *gpu.memory_gbps / group.medians.memory_gbps;
  Check check = check_speeds("", speeds_of(gpu), group.speeds(), kPeerLimits, "the fleet's median");
  const Check strict =
      check_speeds("", speeds_of(gpu), group.upper, kPeerLimits, "the faster half of its peers");
  if (strict.status > check.status) check = strict;
  gpu.outlier = check.status != CheckStatus::pass;
  if (gpu.outlier) add_finding(gpu, grade_of({check}), check.detail);
}

class PeerComparison {
 public:
  explicit PeerComparison(Fleet& fleet) : fleet_(fleet) {
    for (FleetGpu& gpu : fleet.gpus) {
      models_[model_key(gpu)].add(gpu);
      if (gpu.tflops && !gpu.card.runs_differently) groups_[group_key(gpu)].members.push_back(&gpu);
    }
    for (auto& [key, group] : groups_) measure(group);
    std::erase_if(groups_, [](const auto& entry) { return entry.second.healthy.gpus == 0; });
  }

  void run() {
    for (FleetGpu& gpu : fleet_.gpus) {
      const PeerGroup* group = !gpu.tflops                 ? nullptr
                               : gpu.card.runs_differently ? nearest_group(gpu)
                                                           : own_group(gpu);
      if (group != nullptr) hold_against(*group, gpu);
      if (gpu.tflops && gpu.verdict != Grade::fail) hold_against_usual_duration(gpu);
      if (group == nullptr && gpu.verdict < Grade::undecided) leave_uncompared(gpu);
    }
    for (const auto& [key, group] : groups_) {
      const auto is_healthy = [](const FleetGpu* gpu) { return gpu->verdict != Grade::fail; };
      if (std::ranges::any_of(group.members, is_healthy)) fleet_.groups.push_back(group.medians);
    }
  }

 private:
  // In a mixed fleet, each setting makes a model of its own.
  [[nodiscard]] std::string model_key(const FleetGpu& gpu) const {
    if (!fleet_.mixed) return model_of(gpu.name);
    return fmt::format("{}, {} SMs", describe_model(gpu.name, gpu.power_limit_w), gpu.card.sm_count);
  }

  [[nodiscard]] std::string group_key(const FleetGpu& gpu) const {
    return (fleet_.mixed ? describe_model(gpu.name, gpu.power_limit_w) : gpu.name) + " " + gpu.method;
  }

  // The GPUs of one node share its cooling and power, so they vouch for each other only if no other node has
  // their model.
  [[nodiscard]] const PeerGroup* own_group(const FleetGpu& gpu) const {
    const auto group = groups_.find(group_key(gpu));
    if (group == groups_.end()) return nullptr;
    const Census& healthy = group->second.healthy;
    const bool has_peer = models_.at(model_key(gpu)).reaches_beyond(gpu.node)
                              ? healthy.reaches_beyond(gpu.node)
                              : healthy.gpus > (gpu.verdict == Grade::fail ? 0 : 1);
    return has_peer ? &group->second : nullptr;
  }

  // Among the groups of its model, the one that ranks highest.
  [[nodiscard]] const PeerGroup* best_group(const FleetGpu& gpu, const auto& rank) const {
    const PeerGroup* best = nullptr;
    for (const auto& [key, group] : groups_) {
      if (model_key(*group.members.front()) != model_key(gpu)) continue;
      if (best == nullptr || rank(group.medians) > rank(best->medians)) best = &group;
    }
    return best;
  }

  // For a GPU whose settings keep it out of every group. The burn's shape follows the SM count.
  [[nodiscard]] const PeerGroup* nearest_group(const FleetGpu& gpu) const {
    return best_group(gpu, [&](const SpeedGroup& group) {
      return std::tuple(group.method == gpu.method, duration_in(group.method) == duration_in(gpu.method),
                        group.gpus);
    });
  }

  // Another duration moves a card's speed by a few percent, which is no excuse for a gap that fails.
  void hold_against_usual_duration(FleetGpu& gpu) const {
    const PeerGroup* usual =
        best_group(gpu, [](const SpeedGroup& group) { return std::pair(group.gpus, group.tflops); });
    if (usual == nullptr || usual->medians.method == gpu.method || usual->medians.name != gpu.name) return;
    const Check check =
        check_speeds("", speeds_of(gpu), usual->speeds(), kPeerLimits,
                     fmt::format("the GPUs that were tested{}", duration_in(usual->medians.method)));
    if (check.status != CheckStatus::fail) return;
    gpu.outlier = true;
    add_finding(gpu, Grade::fail, check.detail);
  }

  void leave_uncompared(FleetGpu& gpu) const {
    if (models_.at(model_key(gpu)).gpus == 1)
      return add_finding(gpu, Grade::pass, "not compared: the fleet has no other GPU of this model");
    add_finding(gpu, Grade::undecided,
                gpu.tflops
                    ? fmt::format("not compared: no healthy peer was tested by its method, {}", gpu.method)
                    : "not compared: it has no speed of one whole run by itself");
  }

  Fleet& fleet_;
  std::map<std::string, Census> models_;
  std::map<std::string, PeerGroup> groups_;
};

}  // namespace

void compare_with_peers(Fleet& fleet) { PeerComparison(fleet).run(); }

}  // namespace fp8bench::bringup
