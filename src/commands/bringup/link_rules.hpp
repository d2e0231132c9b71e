// Judges a GPU's links, and the Xid events of its driver.
#pragma once

#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Narrow slots and boards without NVLink are legitimate, so a link is held only against the node's others.
std::vector<Check> check_links(const GpuRecord& gpu, const NodeReport& report);

// Such as "Gen 5 x16". Empty where it is unknown.
std::string describe_pcie(const Links& links);

}  // namespace fp8bench::bringup
