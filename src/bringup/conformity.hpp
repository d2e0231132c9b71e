// Finds the nodes and GPUs that are set up unlike most others of their model.
#pragma once

#include <string>
#include <vector>

#include "bringup/node_history.hpp"

namespace fp8bench::bringup {

// A GPU's name, less the size of a MIG instance.
std::string model_of(const std::string& name);

// Gives a WARN to each node and GPU that differs in its power limit, SM count, driver, ECC, MIG or number of
// GPUs. Where two settings are equally common, the higher counts as the usual one, and for MIG "off".
void warn_of_differences(std::vector<NodeState>& nodes);

}  // namespace fp8bench::bringup
