// Follows each node and its GPUs through its reports, to what holds now.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "commands/bringup/fleet.hpp"

namespace fp8bench::bringup {

struct NodeState {
  FleetNode node;                  // from its latest report, with what the earlier ones leave
  std::vector<std::string> names;  // all that it has reported under
  std::optional<int> gpu_count;    // usable ones, tested or not
  std::vector<FleetGpu> gpus;      // the latest result of each; of those that have vanished, only the failed
  std::vector<FleetGpu> replaced_gpus;
  std::int64_t superseded_gpus = 0;
};

// Reports are of one node if they have the same name, or share a GPU and differ only in their domain. The
// result is in the order of the names. A GPU's earlier failures count against it, unless its UUID is
// `cleared`.
std::vector<NodeState> follow_nodes(std::vector<ReportDigest> digests, const std::set<std::string>& cleared);

}  // namespace fp8bench::bringup
