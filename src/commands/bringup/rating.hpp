// Holds a card against its own rating, which takes no other card to compare with.
#pragma once

#include <optional>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// The burn's throughput, over the most that the card's SMs can do at the clock that was measured.
std::optional<double> share_of_peak_tflops(const GpuRecord& gpu);

// The bandwidth, over that of the memory's rated clock and width.
std::optional<double> share_of_peak_gbps(const GpuRecord& gpu);

// A power limit under the card's default is a WARN unless it is intended.
std::vector<Check> check_against_rating(const GpuRecord& gpu, bool limit_is_intended);

}  // namespace fp8bench::bringup
