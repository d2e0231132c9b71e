// What the burn computes on a given GPU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/catalog.hpp"
#include "numerics/model/numbers.hpp"

namespace fp8bench::bringup {

// Passes take turns over this many sets of inputs, so a tile that was not written keeps another set's values.
inline constexpr int kBurnSeeds = 3;

// `hopper` runs the persistent kernel on full-range data, whose bits the model predicts. `portable`
// alternates the portable kernel and cuBLASLt, on data whose sums are exact in any order.
enum class BurnKind : std::uint8_t { hopper, portable };

struct BurnPlan {
  BurnKind kind = BurnKind::hopper;
  Product problem;
  GemmVariant variant;
  DeviceLimits device;

  [[nodiscard]] int tiles_n() const { return static_cast<int>(ceil_div(problem.n(), variant.tile_n)); }
  [[nodiscard]] int tiles() const {
    return static_cast<int>(ceil_div(problem.m(), variant.tile_m)) * tiles_n();
  }
};

// Comparing a pass costs the same at any K, so a long K makes it cheap next to the GEMM.
inline constexpr std::int64_t kBurnK = 32768;

// Throws CannotRun where the catalog has no kernel for it.
BurnPlan plan_burn(BurnKind kind, const DeviceLimits& device, std::int64_t k = kBurnK);

std::string describe_method(const BurnPlan& plan, double duration_s);

// The end of such a description, from " for " on.
std::string_view duration_in(std::string_view method);

// Over kBurnSeeds * sm_count passes, each seed meets each rotation once.
constexpr int rotation_of_pass(std::int64_t pass, int sm_count) {
  return static_cast<int>((pass / kBurnSeeds + pass % kBurnSeeds * (sm_count / kBurnSeeds)) % sm_count);
}

// The e4m3 input that a normally distributed value in `row` becomes.
FP8BENCH_HOST_DEVICE inline std::uint32_t burn_input(BurnKind kind, float normal, std::int64_t row) {
  constexpr float kLargestAtFourSigma = 112;
  if (kind == BurnKind::hopper) return encode(Element::e4m3, normal * kLargestAtFourSigma);
  // Integers up to 4 keep every running sum within the 14 bits of the narrowest accumulator. A power of two
  // for each row, from 2^-6 to 2^6, spreads them over the format's range and costs no bit.
  constexpr int kExponents = 13;
  const float integer = smaller(larger(rintf(2 * normal), -4.0F), 4.0F);
  return encode(Element::e4m3, integer * power_of_two(static_cast<int>(row % kExponents) - kExponents / 2));
}

}  // namespace fp8bench::bringup
