// Traces the burn's wrong tiles to an SM or to a place in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// What the GPU counted. Both tables have a row for each tile of the output and a slot for each SM id; the
// last slot takes tiles whose SM is not known.
struct Tally {
  int sm_count = 0;
  int slots = 0;
  std::vector<std::uint32_t> computed;
  std::vector<std::uint32_t> wrong;
  std::vector<Mismatch> first_of_tile;  // meaningful for tiles that were ever wrong
};

// Fills in coverage and culprits, and leaves the totals at zero. An SM or a place is blamed only where chance
// would rarely heap that many of the errors on it.
Corruption trace_errors(const Tally& tally);

}  // namespace fp8bench::bringup
