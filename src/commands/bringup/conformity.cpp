#include "commands/bringup/conformity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "commands/bringup/card_models.hpp"

namespace fp8bench::bringup {
namespace {

// A setting's value as it is shown, and empty where it is unknown.
using Value = std::string;

Value on_or_off(std::optional<bool> on) { return !on ? "" : *on ? "on" : "off"; }

struct Setting {
  const char* name;
  Value (*of)(const FleetGpu&);
  bool sets_speed = false;
  bool lower_is_usual = false;
  bool is_by_model = true;  // or else the whole fleet should agree
};

constexpr Setting kSettings[] = {
    {.name = "the model", .of = [](const FleetGpu& gpu) { return model_of(gpu.name); }, .is_by_model = false},
    {.name = "the power limit",
     .of =
         [](const FleetGpu& gpu) {
           return gpu.power_limit_w ? fmt::format("{:.0f} W", *gpu.power_limit_w) : "";
         },
     .sets_speed = true},
    {.name = "the SM count",
     .of = [](const FleetGpu& gpu) { return std::to_string(gpu.card.sm_count); },
     .sets_speed = true},
    {.name = "MIG",
     .of = [](const FleetGpu& gpu) { return on_or_off(gpu.card.mig); },
     .sets_speed = true,
     .lower_is_usual = true},
    {.name = "ECC", .of = [](const FleetGpu& gpu) { return on_or_off(gpu.card.ecc); }},
    {.name = "the PCIe link", .of = [](const FleetGpu& gpu) { return gpu.card.pcie; }},
    {.name = "the number of active NVLinks", .of = [](const FleetGpu& gpu) { return gpu.card.nvlinks; }},
    {.name = "the driver", .of = [](const FleetGpu& gpu) { return gpu.card.driver; }}};

// Counts the values of one setting for each model.
class Poll {
 public:
  explicit Poll(bool lower_wins = false) : lower_wins_(lower_wins) {}

  void vote(const std::string& model, const Value& value) {
    if (value.empty()) return;
    Ballot& ballot = ballots_[model];
    const int lead = ++ballot.votes[value] - ballot.votes[ballot.usual];
    const bool higher = strverscmp(value.c_str(), ballot.usual.c_str()) > 0;
    if (lead > 0 || (lead == 0 && higher != lower_wins_)) ballot.usual = value;
  }

  [[nodiscard]] const Value& usual(const std::string& model) const { return ballots_.at(model).usual; }

  // Empty for the usual value, and for an unknown one.
  [[nodiscard]] std::string difference(const char* name, const std::string& model, const Value& value) const {
    if (value.empty() || value == usual(model)) return "";
    return fmt::format("{} is {}, not {} as elsewhere", name, value, usual(model));
  }

 private:
  struct Ballot {
    std::map<Value, int> votes;
    Value usual;
  };

  bool lower_wins_;
  std::map<std::string, Ballot> ballots_;
};

void add_once(FleetNode& node, Grade grade, const std::string& reason) {
  if (!reason.empty() && std::ranges::count(node.reasons, reason) == 0) add_finding(node, grade, reason);
}

void compare_setting(const Setting& setting, std::vector<NodeState>& nodes) {
  const auto peers_of = [&](const FleetGpu& gpu) { return setting.is_by_model ? model_of(gpu.name) : ""; };
  // MIG makes up to seven GPUs of one, which must not outvote the whole cards.
  Poll poll(setting.lower_is_usual);
  for (const NodeState& state : nodes) {
    std::set<std::string> split_cards;
    for (const FleetGpu& gpu : state.gpus) {
      if (gpu.card.mig != true || split_cards.insert(gpu.card.pci_address).second)
        poll.vote(peers_of(gpu), setting.of(gpu));
    }
  }
  for (NodeState& state : nodes) {
    for (FleetGpu& gpu : state.gpus) {
      const std::string difference = poll.difference(setting.name, peers_of(gpu), setting.of(gpu));
      if (difference.empty()) continue;
      add_finding(gpu, Grade::warn, difference);
      gpu.card.runs_differently |= setting.sets_speed;
      add_once(state.node, Grade::warn, difference);
    }
  }
}

void compare_gpu_counts(std::vector<NodeState>& nodes) {
  const auto for_each_count = [&](const auto& visit) {
    for (NodeState& state : nodes) {
      if (!state.gpu_count) continue;
      std::set<std::string> models;
      for (const FleetGpu& gpu : state.gpus) models.insert(model_of(gpu.name));
      for (const std::string& model : models) visit(state.node, model, std::to_string(*state.gpu_count));
    }
  };
  Poll poll;
  for_each_count(
      [&](FleetNode& /*node*/, const std::string& model, const Value& count) { poll.vote(model, count); });
  for_each_count([&](FleetNode& node, const std::string& model, const Value& count) {
    add_once(node, std::stoi(count) < std::stoi(poll.usual(model)) ? Grade::fail : Grade::warn,
             poll.difference("the number of GPUs", model, count));
  });
  // A node without a GPU has no model to be counted under.
  if (std::ranges::none_of(nodes, [](const NodeState& state) { return state.gpu_count > 0; })) return;
  for (NodeState& state : nodes) {
    if (state.gpu_count == 0 && state.gpus.empty())
      add_finding(state.node, Grade::fail, "it has no usable GPU, while other nodes have");
  }
}

}  // namespace

void find_differences(std::vector<NodeState>& nodes) {
  compare_gpu_counts(nodes);
  for (const Setting& setting : kSettings) compare_setting(setting, nodes);
}

}  // namespace fp8bench::bringup
