#include "commands/bringup/node_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "commands/bringup/node_names.hpp"

namespace fp8bench::bringup {
namespace {

// For each report, the first report of its node.
std::vector<std::size_t> first_of_same_node(const std::vector<ReportDigest>& digests) {
  std::vector<std::size_t> first(digests.size());
  std::iota(first.begin(), first.end(), 0);
  const auto root = [&](std::size_t at) {
    while (first[at] != at) at = first[at] = first[first[at]];
    return at;
  };
  std::map<std::pair<std::string, std::string>, std::size_t> first_with;
  const auto join = [&](std::size_t at, const std::string& name, const std::string& uuid) {
    const std::size_t theirs = root(first_with.try_emplace({name, uuid}, at).first->second);
    const std::size_t ours = root(at);
    first[std::max(theirs, ours)] = std::min(theirs, ours);
  };
  for (std::size_t at = 0; at < digests.size(); ++at) {
    const std::string& name = digests[at].node.node;
    join(at, full_node_key(name), "");
    for (const FleetGpu& gpu : digests[at].gpus) join(at, short_node_key(name), gpu.uuid);
  }
  for (std::size_t at = 0; at < first.size(); ++at) first[at] = root(at);
  return first;
}

// A fault that comes and goes must not vanish with a lucky rerun.
void recall_failure(auto& result, const std::string& failure) {
  if (!failure.empty() && result.verdict != Grade::fail) add_finding(result, Grade::warn, failure);
}

bool has_gpu(const ReportDigest& report, std::string_view uuid) {
  return std::ranges::find(report.gpus, uuid, &FleetGpu::uuid) != report.gpus.end();
}

bool share_a_gpu(const ReportDigest& one, const ReportDigest& other) {
  return std::ranges::any_of(one.gpus, [&](const FleetGpu& gpu) { return has_gpu(other, gpu.uuid); });
}

// Whether it tested every GPU that it saw, so that one which it does not list was not there.
bool lists_all_gpus(const ReportDigest& report) {
  std::set<std::string_view> uuids;
  for (const FleetGpu& gpu : report.gpus) uuids.insert(gpu.uuid);
  return report.usable_gpus && std::ssize(uuids) >= *report.usable_gpus;
}

// One GPU of a node, with its latest result and the report that gave it.
struct Seen {
  const FleetGpu* gpu;
  const ReportDigest* report;
  std::string failure;
};

class History {
 public:
  explicit History(const std::set<std::string>& cleared) : cleared_(cleared) {}

  // Reports come in the order of their time, and outlive this object.
  void add(const ReportDigest& report) {
    if (latest_ != nullptr && latest_->node.verdict == Grade::fail) {
      failure_ = fmt::format("it failed earlier, in {}", latest_->node.file);
      if (!latest_->node.reasons.empty()) failure_ += ": " + latest_->node.reasons.front();
    }
    latest_ = &report;
    if (report.usable_gpus) counted_ = &report;
    if (fullest_ == nullptr || report.usable_gpus >= fullest_->usable_gpus) fullest_ = &report;
    if (lists_all_gpus(report)) listed_ = &report;
    if (std::ranges::count(state_.names, report.node.node) == 0) state_.names.push_back(report.node.node);

    std::vector<const FleetGpu*> newcomers;
    for (const FleetGpu& gpu : report.gpus) {
      if (const auto [known, is_new] = seen_.try_emplace(gpu.uuid, Seen{&gpu, &report}); is_new) {
        newcomers.push_back(&gpu);
      } else {
        supersede(known->second, gpu, report);
      }
    }
    if (!newcomers.empty()) make_room_for(newcomers, report);
  }

  NodeState finish() && {
    state_.node = latest_->node;
    recall_failure(state_.node, failure_);
    if (counted_ != nullptr) state_.gpu_count = counted_->usable_gpus;
    if (counted_ != nullptr && counted_->usable_gpus < fullest_->usable_gpus) {
      add_finding(state_.node, Grade::warn,
                  fmt::format("its GPU count fell from {} in {} to {}", *fullest_->usable_gpus,
                              fullest_->node.file, *counted_->usable_gpus));
    }
    for (const auto& [uuid, seen] : seen_) {
      if (has_vanished(seen)) {
        add_finding(state_.node, Grade::warn, fmt::format("GPU {} ({}) has vanished", seen.gpu->index, uuid));
        if (seen.gpu->verdict != Grade::fail) continue;
      }
      FleetGpu& gpu = state_.gpus.emplace_back(*seen.gpu);
      gpu.node = state_.node.node;
      if (!cleared_.contains(gpu.uuid)) recall_failure(gpu, seen.failure);
    }
    if (!seen_.empty() && std::ssize(seen_) < state_.gpu_count) {
      add_finding(state_.node, Grade::warn,
                  fmt::format("only {} of its {} GPUs were tested", seen_.size(), *state_.gpu_count));
    }
    return std::move(state_);
  }

 private:
  void supersede(Seen& held, const FleetGpu& later, const ReportDigest& report) {
    ++state_.superseded_gpus;
    if (held.report == &report && later.verdict <= held.gpu->verdict) return;  // a second worker on that GPU
    if (held.gpu->verdict == Grade::fail) held.failure = "it failed earlier, in " + held.gpu->file;
    held.gpu = &later;
    held.report = &report;
  }

  // A new GPU replaces one that is no longer listed. But a run may have been shown only some of the node's
  // GPUs, and two machines may go by one name, so the old one must have had its neighbours or left it its
  // slot.
  void make_room_for(std::vector<const FleetGpu*> newcomers, const ReportDigest& report) {
    const bool lists_all = listed_ == &report;
    const bool has_old_gpus = newcomers.size() < report.gpus.size();
    std::vector<std::pair<const FleetGpu*, bool>> absent;  // and whether it had the same neighbours
    for (const auto& [uuid, old] : seen_) {
      const bool neighbours = lists_all && has_old_gpus && share_a_gpu(*old.report, report);
      // Switching MIG gives the same card other UUIDs.
      if ((neighbours || old.report->end_s <= report.start_s) && !has_gpu(report, uuid) &&
          old.gpu->card.mig != true)
        absent.emplace_back(old.gpu, neighbours);
    }
    const auto replace_where = [&](const auto& fits) {
      std::erase_if(newcomers, [&](const FleetGpu* gpu) {
        const auto old =
            std::ranges::find_if(absent, [&](const auto& it) { return fits(*gpu, *it.first, it.second); });
        if (old == absent.end() || gpu->card.mig == true) return false;
        state_.replaced_gpus.push_back(*old->first);
        seen_.erase(old->first->uuid);
        absent.erase(old);
        return true;
      });
    };
    replace_where([](const FleetGpu& gpu, const FleetGpu& old, bool /*neighbours*/) {
      return gpu.card.pci_address == old.card.pci_address && gpu.index == old.index;
    });
    if (!lists_all) return;
    replace_where([](const FleetGpu& gpu, const FleetGpu& old, bool /*neighbours*/) {
      return gpu.card.pci_address == old.card.pci_address;
    });
    replace_where(
        [](const FleetGpu& /*gpu*/, const FleetGpu& /*old*/, bool neighbours) { return neighbours; });
  }

  // Reports lie in the order of their time, so a higher address is a later one.
  [[nodiscard]] bool has_vanished(const Seen& seen) const {
    return listed_ != nullptr && listed_ > seen.report && listed_->usable_gpus < seen.report->usable_gpus;
  }

  const std::set<std::string>& cleared_;
  NodeState state_;
  std::map<std::string_view, Seen> seen_;  // by UUID
  std::string failure_;                    // of the node as a whole, in an earlier report
  const ReportDigest* latest_ = nullptr;
  const ReportDigest* counted_ = nullptr;  // the latest that counted the GPUs
  const ReportDigest* listed_ = nullptr;   // the latest that lists them all
  const ReportDigest* fullest_ = nullptr;  // the one that counted the most
};

// A card that failed in one node is no more trusted for being moved to another.
void follow_moved_gpus(std::vector<NodeState>& nodes, const std::set<std::string>& cleared) {
  std::map<std::string, std::string> failures;
  for (const NodeState& state : nodes) {
    for (const FleetGpu& gpu : state.replaced_gpus) {
      if (gpu.verdict == Grade::fail && !cleared.contains(gpu.uuid))
        failures[gpu.uuid] = "it failed before it was moved, in " + gpu.file;
    }
  }
  for (NodeState& state : nodes) {
    for (FleetGpu& gpu : state.gpus) {
      if (const auto failure = failures.find(gpu.uuid); failure != failures.end())
        recall_failure(gpu, failure->second);
    }
  }
}

// Silent corruption comes and goes, so no number of clean runs, in any node, makes up for it.
void recall_wrong_bits(const std::vector<ReportDigest>& digests, const std::set<std::string>& cleared,
                       std::vector<NodeState>& nodes) {
  std::map<std::string_view, std::string_view> files;  // by UUID
  for (const ReportDigest& report : digests) {
    for (const FleetGpu& gpu : report.gpus) {
      if (gpu.gave_wrong_bits && !cleared.contains(gpu.uuid)) files[gpu.uuid] = gpu.file;
    }
  }
  for (NodeState& state : nodes) {
    for (FleetGpu& gpu : state.gpus) {
      if (gpu.gave_wrong_bits || !files.contains(gpu.uuid)) continue;
      add_finding(
          gpu, Grade::fail,
          fmt::format("it gave wrong bits earlier, in {}; replace it, or after a repair pass --cleared {}",
                      files.at(gpu.uuid), gpu.uuid));
    }
  }
}

// One of the two reports is then stale or under a wrong name, so its node has not been tested as it is now.
void find_gpus_in_two_nodes(std::vector<NodeState>& nodes) {
  std::map<std::string_view, FleetGpu*> first_seen;
  std::set<const FleetGpu*> warned;
  for (NodeState& state : nodes) {
    for (FleetGpu& gpu : state.gpus) {
      const auto [known, is_new] = first_seen.try_emplace(gpu.uuid, &gpu);
      if (is_new || gpu.uuid.empty()) continue;
      FleetGpu& other = *known->second;
      const auto reason = [](const FleetGpu& twin) {
        return fmt::format("the same GPU is also listed under node {}, in {}", twin.node, twin.file);
      };
      add_finding(gpu, Grade::warn, reason(other));
      if (warned.insert(&other).second) add_finding(other, Grade::warn, reason(gpu));
    }
  }
}

}  // namespace

std::vector<NodeState> follow_nodes(std::vector<ReportDigest> digests, const std::set<std::string>& cleared) {
  // Of reports from the same second, the one with the later file name counts as the later.
  std::sort(digests.begin(), digests.end(), [](const ReportDigest& a, const ReportDigest& b) {
    return std::tie(a.start_s, a.node.started, a.node.file) <
           std::tie(b.start_s, b.node.started, b.node.file);
  });
  const std::vector<std::size_t> first = first_of_same_node(digests);
  std::map<std::string, History> histories;
  for (std::size_t at = 0; at < digests.size(); ++at)
    histories.try_emplace(full_node_key(digests[first[at]].node.node), cleared)
        .first->second.add(digests[at]);
  std::vector<NodeState> nodes;
  nodes.reserve(histories.size());
  for (auto& [name, history] : histories) nodes.push_back(std::move(history).finish());
  follow_moved_gpus(nodes, cleared);
  recall_wrong_bits(digests, cleared, nodes);
  find_gpus_in_two_nodes(nodes);
  return nodes;
}

}  // namespace fp8bench::bringup
