// Generated values: a hash of seed, input, row and column, shaped by arithmetic that IEEE 754 defines to
// the bit. `logf` and `cosf` differ between host and device, so they are not used.
#pragma once

#include <cstdint>

#include "numerics/backend/operands.hpp"
#include "numerics/model/recipes.hpp"

namespace fp8bench {

class Generator {
 public:
  Generator() = default;
  Generator(const DataSource& source, Element wide)
      // As in language models, only activations have outliers.
      : data_(source.data == Data::outliers && source.input != Input::x ? Data::normal : source.data),
        wide_(wide),
        key_(mix(mix(source.seed) + static_cast<std::uint64_t>(source.input))),
        is_w_(source.input == Input::w),
        problem_(source.problem),
        row_shift_(problem_.fp8.scaling.row_shift()),
        column_shift_(problem_.fp8.scaling.column_shift()) {}

  // Not yet rounded to the wide type.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float value(int64_t row, int64_t column) const {
    const std::uint64_t bits = hash(kElements, row, column);
    switch (data_) {
      case Data::normal: return normal(bits);
      case Data::uniform: return uniform(bits);
      case Data::integers: return static_cast<float>(bits >> 61);
      case Data::outliers: return normal(bits) * (bits % 1024 == 0 ? 100.0F : 1.0F);
      case Data::representable:
        return fp8_value(row, column) * scale(row >> row_shift_, column >> column_shift_);
      case Data::zeros: return 0;
      case Data::ones: return 1;
      case Data::hazards: return hazard(row, column);
      case Data::signs:
        return sign(bits) * limit_of(problem_.recipe, problem_.format()) *
               scale(row >> row_shift_, column >> column_shift_);
    }
    return 0;
  }

  // The two factors of a `representable` value. One element of each group has the recipe's largest magnitude.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float fp8_value(int64_t row, int64_t column) const {
    const std::uint64_t bits = hash(kElements, row, column);
    const std::uint64_t peak = hash(kPeaks, row >> row_shift_, column >> column_shift_);
    const bool is_peak = is_chosen(row, problem_.fp8.rows, row_shift_, peak) &&
                         is_chosen(column, problem_.fp8.columns, column_shift_, mix(peak));
    const float share = is_peak ? 1.0F : static_cast<float>(bits >> 49) * 0x1p-15F;
    return round_to(problem_.fp8.type,
                    limit_of(problem_.recipe, problem_.format()) * (bits % 2 == 0 ? share : -share));
  }

  // A scale is short enough, and large enough, for its products with FP8 values to be exact even in fp16.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale(int64_t scale_row, int64_t scale_column) const {
    const std::uint64_t bits = hash(kScales, scale_row, scale_column);
    const int exponent = (problem_.format() == Fp8Format::e5m2 ? -15 : -10) - static_cast<int>(bits % 4);
    const int fraction_bits =
        problem_.scale_format == ScaleFormat::ue8m0 ? 0 : encoding_of(wide_).fraction_bits - 4;
    const auto fraction = static_cast<float>((bits >> 32) & ((1U << fraction_bits) - 1));
    return (1 + fraction * power_of_two(-fraction_bits)) * power_of_two(exponent);
  }

 private:
  enum Stream : std::uint8_t { kElements, kScales, kPeaks };

  // A step of SplitMix64.
  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
  }

  [[nodiscard]] constexpr std::uint64_t hash(Stream stream, int64_t row, int64_t column) const {
    return mix(mix(key_ + static_cast<std::uint64_t>(row) * 4 + stream) + static_cast<std::uint64_t>(column));
  }

  // Whether `bits` choose `index` among the indices, below `extent`, that share its scale.
  static constexpr bool is_chosen(int64_t index, int64_t extent, int shift, std::uint64_t bits) {
    const int64_t first = index >> shift << shift;
    const int64_t count = larger(smaller(extent - first, int64_t{1} << shift), int64_t{1});
    return static_cast<int64_t>(bits >> 1) % count == index - first;
  }

  // The tensor core's 14 bits hold a sum of 334 equal products of the largest values. With about 1,024 values
  // in a row of w and zeros for the rest, that is ten standard deviations.
  [[nodiscard]] constexpr float sign(std::uint64_t bits) const {
    if (is_w_ && static_cast<int64_t>(bits >> 1) % larger(problem_.fp8.columns, int64_t{1}) >= 1024) return 0;
    return bits % 2 == 0 ? 1.0F : -1.0F;
  }

  // Stays below 1 even after rounding to the wide type.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float uniform(std::uint64_t bits) const {
    return smaller(static_cast<float>(bits >> 40) * 0x1p-24F, 1 - static_cast<float>(half_ulp(wide_, 1)));
  }

  // By the series of atanh, to about 1e-5.
  static FP8BENCH_HOST_DEVICE float logarithm(float value) {
    const int exponent = static_cast<int>(bits_of(value) >> kFloatFractionBits) - kFloatBias;
    const float significand = value * power_of_two(-exponent);
    const float ratio = (significand - 1) / (significand + 1);
    const float square = ratio * ratio;
    return static_cast<float>(exponent) * 0.69314718F +
           ratio * (2 + square * (0.66666667F + square * (0.4F + square * 0.28571429F)));
  }

  // Hastings' rational approximation of the normal quantile, good to 4.5e-4. The tails end at 5.3.
  static FP8BENCH_HOST_DEVICE float normal(std::uint64_t bits) {
    const float tail = static_cast<float>((bits >> 41) | 1) * 0x1p-24F;
    const float t = std::sqrt(-2 * logarithm(tail));
    const float magnitude = t - (2.515517F + t * (0.802853F + t * 0.010328F)) /
                                    (1 + t * (1.432788F + t * (0.189269F + t * 0.001308F)));
    return (bits >> 40) % 2 == 0 ? magnitude : -magnitude;
  }

  static constexpr float cycle(int64_t column, float a, float b, float c, float d) {
    return column % 4 == 0 ? a : column % 4 == 1 ? b : column % 4 == 2 ? c : d;
  }
  static constexpr float cycle(int64_t column, float a, float b) { return cycle(column, a, b, a, b); }

  // Each row repeats one short pattern.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float hazard(int64_t row, int64_t column) const {
    // Where rows share a dynamic scale, an infinity would turn the other rows' hazards into NaN.
    const bool infinity_is_contained = row_shift_ == 0 || problem_.static_scale;
    switch (row % 14) {
      case 0: return cycle(column, 1, 2, -4, 0);
      case 1: return 0;
      case 2: return cycle(column, 0x1p-120F, 0);
      case 3: return cycle(column, 448, 464, 480, -1000);
      case 4: return cycle(column, 1024, smaller(1e5F, largest_of(wide_)));
      case 5: return cycle(column, 1, float_of(kNanBits));
      case 6: return cycle(column, 1, 7);
      // The 448 makes a dynamic e4m3 scale 1, so that the ties stay ties.
      case 7: return cycle(column, 1.0625F, 0x1.100002p0F, -0.0F, 448);
      case 8: return cycle(column, 0x1p-10F, 0x3p-10F, -0x1p-10F, 448);
      case 9: return cycle(column, 39, 52);
      case 10: return 1.75F;
      case 11: return 1.75F + 2 * static_cast<float>(half_ulp(wide_, 1.75F));
      case 12: return cycle(column, 448, 1);
      default: return cycle(column, 1, infinity_is_contained ? -float_of(kInfinityBits) : -1);
    }
  }

  Data data_ = Data::zeros;
  Element wide_ = Element::fp32;
  std::uint64_t key_ = 0;
  bool is_w_ = false;
  QuantizeProblem problem_;
  int row_shift_ = 0;
  int column_shift_ = 0;
};

}  // namespace fp8bench
