// Holds a GPU against the others of its node.
#pragma once

#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Its speeds, temperature and model. `gpu` is one of the report's.
std::vector<Check> check_against_neighbours(const GpuRecord& gpu, const NodeReport& report);

}  // namespace fp8bench::bringup
