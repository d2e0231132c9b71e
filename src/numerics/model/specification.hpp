// The tensor-core model in plain scalar code. Read this first: it says what one output of a GEMM must be.
// tensor_core.hpp and product_jobs.hpp compute the same bits quickly, and the tests hold them to this file.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "numerics/model/tensor_core.hpp"

namespace fp8bench::specification {

// One row of x or of w.
struct Factors {
  std::vector<float> values;  // finite FP8 values, not yet scaled
  std::vector<float> scales;  // one for the whole row, or one for each 128 values, or for each 32
  int least_exponent = -6;    // of a normal number: -6 in e4m3, and -14 in e5m2

  // A subnormal number has the exponent of the least normal one.
  [[nodiscard]] int exponent(const TensorCore& core, int k) const {
    return std::max(std::ilogb(values[k]), core.true_subnormals ? -14 : least_exponent);
  }
};

// Cuts toward zero, to a multiple of 2^exponent.
inline double cut(double value, int exponent) {
  return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent);
}

// One step of the tensor core, which adds the products at `ks` to its accumulator.
inline double step(const TensorCore& core, const Factors& x, const Factors& w, const std::vector<int>& ks,
                   double accumulator) {
  constexpr int kBelowAnyTerm = -60;
  int largest = accumulator == 0 ? kBelowAnyTerm : std::ilogb(accumulator);
  for (const int k : ks) {
    if (x.values[k] != 0 && w.values[k] != 0)
      largest = std::max(largest, x.exponent(core, k) + w.exponent(core, k));
  }
  // Each term loses its bits below this place. The products and their sum are exact in fp64.
  const int place = largest - core.aligned_bits;
  double sum = cut(accumulator, place);
  for (const int k : ks) sum += cut(double{x.values[k]} * w.values[k], place);
  return sum == 0 ? 0 : cut(sum, std::ilogb(sum) + 1 - core.sum_bits);
}

// What the tensor core holds after it has run through K from `begin` to `end`. An instruction takes 32.
inline float accumulated(const TensorCore& core, const Factors& x, const Factors& w, int begin, int end,
                         float accumulator) {
  for (int first = begin; first < end; first += kStretch) {
    std::vector<std::vector<int>> steps(kStretch / core.products_per_step);
    for (int k = first; k < std::min(first + kStretch, end); ++k)
      steps[core.interleaved ? k % 4 / 2 : (k - first) / core.products_per_step].push_back(k);
    double sum = core.adds_late ? 0 : accumulator;
    for (const std::vector<int>& ks : steps) sum = step(core, x, w, ks, sum);
    accumulator = (core.adds_late ? accumulator : 0) + static_cast<float>(sum);
  }
  return accumulator;
}

// One output in fp32, before it is rounded to the output's type. K is cut into `k_splits` runs of whole
// blocks, whose sums are added in order. A scale covers `scaled` values, or all where that is 0.
inline float output(const TensorCore& core, Accumulate accumulate, int k_splits, int scaled, const Factors& x,
                    const Factors& w, float bias) {
  const int length = static_cast<int>(x.values.size());
  const int blocks = ceil_div(length, kPromotionLength);
  const auto scale = [&](int k) { return scaled > 0 ? x.scales[k / scaled] * w.scales[k / scaled] : 1; };
  const int part = scaled > 0 ? scaled : kPromotionLength;
  float total = 0;
  for (int split = 0; split < k_splits; ++split) {
    const int begin = k_split_begin(blocks, k_splits, split) * kPromotionLength;
    const int end = std::min(k_split_begin(blocks, k_splits, split + 1) * kPromotionLength, length);
    float sum = 0;
    float accumulator = 0;
    for (int k = begin; k < end; k += part) {
      const int next = std::min(k + part, end);
      accumulator = accumulated(core, x, w, k, next, accumulator);
      // `fast` leaves the sum in the tensor core, in units of the next block's scales. `precise` moves it to
      // fp32.
      if (accumulate == Accumulate::fast && next < end && can_rescale(accumulator, scale(k) / scale(next))) {
        accumulator *= scale(k) / scale(next);
      } else {
        sum = std::fma(std::exchange(accumulator, 0.0F), scale(k), sum);
      }
    }
    total += sum;
  }
  return std::fma(total, scaled > 0 ? 1 : x.scales.front() * w.scales.front(), bias);
}

}  // namespace fp8bench::specification
