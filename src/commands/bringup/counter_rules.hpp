// What NVML's counters and flags say of a card's health.
#pragma once

#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// What every driver should give is `unknown` where it cannot be read, and what only newer ones have a `skip`.
std::vector<Check> check_counters(const GpuRecord& gpu);

}  // namespace fp8bench::bringup
