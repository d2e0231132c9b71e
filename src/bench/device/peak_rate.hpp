// What an architecture's tensor cores can do at best.
#pragma once

namespace fp8bench {

// Dense FP8; 0 where the architecture's rate is not known.
constexpr double peak_fp8_tflops(int sm, int sm_count, double clock_mhz) {
  const auto flop_per_cycle = [&] {
    switch (sm) {
      case 89:
      case 120: return 2048;
      case 90: return 8192;
      case 100:
      case 103: return 16384;
      default: return 0;
    }
  };
  return clock_mhz * flop_per_cycle() * sm_count / 1e6;
}

}  // namespace fp8bench
