#include "gpu/cuda/watch.hpp"

#include <algorithm>

namespace fp8bench {
namespace {

constexpr double kGlanceS = 0.003;
constexpr double kSecondLookS = 0.03;
constexpr std::uint64_t kGapNs = 100'000;  // the briefest turn of another process takes about 300 us

}  // namespace

Watch::Watch(cudaStream_t stream) : stream_(stream) { sees_gap(kGlanceS); }

// One gap might be the driver's own doing.
bool Watch::finds_another_process() { return sees_gap(kGlanceS) && sees_gap(kSecondLookS); }

bool Watch::sees_gap(double seconds) {
  keep_vigil(vigil_.data<Vigil>(), static_cast<std::uint64_t>(1e9 * seconds), kGapNs, stream_);
  const Vigil seen = download(vigil_.data<Vigil>(), 1).front();
  if (seen.gap) return true;
  free_clock_mhz_ =
      std::max(free_clock_mhz_, 1e3 * static_cast<double>(seen.cycles) / static_cast<double>(seen.ns));
  return false;
}

}  // namespace fp8bench
