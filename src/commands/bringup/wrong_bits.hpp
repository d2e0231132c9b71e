// Judges the values that a GPU computed or kept in its memory, and says where a wrong one came from.
#pragma once

#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Also how much of the card those values covered, and whether an injected fault was found.
std::vector<Check> check_values(const GpuRecord& gpu, const NodeReport& report);

bool gave_wrong_bits(const GpuRecord& gpu);

}  // namespace fp8bench::bringup
