// Bring-up results for Prometheus. No label depends on a result, so a series lives as long as its GPU.
#pragma once

#include <string>

#include "commands/bringup/fleet.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

std::string to_metrics(const NodeReport& report);
std::string to_metrics(const Fleet& fleet);

}  // namespace fp8bench::bringup
