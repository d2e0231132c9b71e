// Holds a card against its own rating, which takes no other card to compare with.
#pragma once

#include <optional>
#include <vector>

#include "bringup/record.hpp"

namespace fp8bench::bringup {

// The burn's throughput, over the most that the card's SMs can do at the clock that was measured.
std::optional<double> share_of_peak_tflops(const GpuRecord& gpu);

// The bandwidth, over that of the memory's rated clock and width.
std::optional<double> share_of_peak_gbps(const GpuRecord& gpu);

// The limits come from the H100 and H200. For another GPU, or under MIG, each check is a `skip` that gives
// its figure. A power limit that `baseline` has for this model is taken as intended.
std::vector<Check> check_against_rating(const GpuRecord& gpu, const std::vector<SpeedGroup>& baseline);

}  // namespace fp8bench::bringup
