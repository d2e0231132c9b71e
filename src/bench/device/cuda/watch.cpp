#include "bench/device/cuda/watch.hpp"

#include <algorithm>

namespace fp8bench {
namespace {

constexpr double kGlanceS = 0.003;
constexpr double kSecondLookS = 0.03;
constexpr std::uint64_t kGapNs = 100'000;  // the briefest turn of another process takes about 300 us

}  // namespace

Watch::Watch(cudaStream_t stream, double nominal_clock_mhz)
    : stream_(stream), nominal_clock_mhz_(nominal_clock_mhz) {
  sees_gap(kGlanceS);
}

// One gap might be the driver's own doing.
bool Watch::finds_another_process() { return sees_gap(kGlanceS) && sees_gap(kSecondLookS); }

void Watch::wait_for_free_clock() {
  constexpr double kLongestS = 0.5;
  constexpr double kRecovered = 0.98;
  constexpr int kMostGlances = static_cast<int>(kLongestS / kGlanceS);
  for (int glance = 0; glance < kMostGlances && clock_mhz_ < kRecovered * free_clock_mhz_; ++glance)
    sees_gap(kGlanceS);
}

bool Watch::sees_gap(double seconds) {
  keep_vigil(vigil_.data<Vigil>(), static_cast<std::uint64_t>(1e9 * seconds), kGapNs, stream_);
  const Vigil seen = download(vigil_.data<Vigil>(), 1).front();
  if (seen.gap != 0) return true;
  // With no load, the clock can run a few percent over its nominal rate.
  clock_mhz_ = 1e3 * static_cast<double>(seen.cycles) / static_cast<double>(seen.ns);
  free_clock_mhz_ = std::max(free_clock_mhz_, std::min(clock_mhz_, nominal_clock_mhz_));
  return false;
}

}  // namespace fp8bench
