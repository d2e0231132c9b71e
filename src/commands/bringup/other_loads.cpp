#include "commands/bringup/other_loads.hpp"

#include <fmt/format.h>

#include "config/plan.hpp"

namespace fp8bench::bringup {

// The light loads come first, so that the clock has recovered from the burn when the decode GEMMs begin.
// Their weights are larger than L2.
std::vector<OtherLoad> other_loads(int sm, std::int64_t seed) {
  const auto with = [&](const char* keys, const char* kernel = "fp8bench") {
    return parse_plan(fmt::format(R"({{{}, "kernels": "{}", "seed": {}}})", keys, kernel, seed))
        .cases.front();
  };
  // On Hopper, MXFP8 that is widened to bf16 spares loading cuBLASLt. This variant has no clusters, so any
  // SMs can run it.
  const Case wide =
      sm == 90 ? with(R"("m": 4224, "n": 2048, "k": 4096, "granularity": "mx")", "fp8bench:mixed-128x128")
               : with(R"("m": 4224, "n": 2048, "k": 4096)", "cublaslt-bf16");
  return {
      {"fused norm",
       with(R"("op": "rmsnorm_quantize", "m": 2048, "k": 7168, "granularity": "group", "residual": true)")},
      {"fused activation", with(R"("op": "swiglu_quantize", "m": 2048, "k": 7168, "granularity": "group")")},
      {"decode", with(R"("m": 16, "n": 8448, "k": 8192, "granularity": "block")")},
      {"expert layer",
       with(
           R"("op": "moe", "experts": 16, "top_k": 4, "m": 1024, "n": 512, "k": 2048, "granularity": "block")")},
      {"16-bit", wide},
      {"pulses", with(R"("m": 4224, "n": 1024, "k": 16384)"), true}};
}

}  // namespace fp8bench::bringup
