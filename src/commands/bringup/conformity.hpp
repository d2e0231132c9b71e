// Finds the nodes and GPUs that are set up unlike most others of their model.
#pragma once

#include <string>
#include <vector>

#include "commands/bringup/node_history.hpp"

namespace fp8bench::bringup {

// A node with fewer GPUs than is usual for its model fails. Each node and GPU that differs otherwise, in its
// model, power limit, SM count, driver, ECC, MIG or number of GPUs, gets a WARN. Where two settings are
// equally common, the higher counts as the usual one, and for MIG "off".
void find_differences(std::vector<NodeState>& nodes);

}  // namespace fp8bench::bringup
