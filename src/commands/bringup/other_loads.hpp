// The work that interrupts the burn. A card that survives a steady load can still fail under these.
#pragma once

#include <cstdint>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench::bringup {

struct OtherLoad {
  const char* name;
  Case spec;            // with one contender
  bool pulses = false;  // it alternates with idling
};

// In the order in which they run.
std::vector<OtherLoad> other_loads(int sm, std::int64_t seed);

}  // namespace fp8bench::bringup
