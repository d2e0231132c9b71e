// Holds each GPU of a fleet against the others that should be as fast.
#pragma once

#include "commands/bringup/fleet.hpp"

namespace fp8bench::bringup {

// Fills in the fleet's groups, and each GPU's shares of its group's medians and its findings.
void compare_with_peers(Fleet& fleet);

}  // namespace fp8bench::bringup
