// Traces wrong values to an SM or to a place in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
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

inline constexpr std::int64_t kPageBytes = 1 << 21;

// What the GPU counted in one page of the tested memory. It starts as zeros, and offsets are in bytes.
struct PageErrors {
  unsigned long long words;         // of 32 bits
  std::uint32_t from_first_to_end;  // of the page
  std::uint32_t last;
  std::uint32_t bits;
};

MemoryTest trace_memory_errors(const std::vector<PageErrors>& pages);

// For work that does not tell which SM did what. It is tried with random halves of the SMs held back, and an
// SM is named if it alone was at work in all the trials that went wrong, and those are too many for chance.
std::optional<int> find_sm_by_exclusion(int sm_count,
                                        const std::function<bool(const std::vector<bool>& held)>& goes_wrong,
                                        const std::function<bool()>& has_time);

}  // namespace fp8bench::bringup
