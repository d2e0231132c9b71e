// Measures the two rates that the roofline is drawn from.
#pragma once

#include "bench/device/device.hpp"

namespace fp8bench {

// Takes a fraction of a second on `gpu`, which it makes the current one.
Ceilings measure_ceilings(const Gpu& gpu);

}  // namespace fp8bench
