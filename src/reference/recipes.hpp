// The quantization recipes, one fp32 operation at a time.
#pragma once

#include <cstdint>

#include "reference/numbers.hpp"

namespace fp8bench {

// How a value meets its scale s.
enum class Scaling : std::uint8_t {
  by_reciprocal,  // x * (1 / s)
  by_division,    // x / s
  by_amax,        // x * (F / amax)
};

struct Quantizer {
  Recipe recipe = Recipe::standard;
  ScaleFormat scale_format = ScaleFormat::fp32;
  Granularity granularity = Granularity::tensor;
  bool static_scale = false;
  Element wide = Element::bf16;
  Element fp8 = Element::e4m3;
  Element scale_type = Element::fp32;

  // The dynamic scale of a group, as it is stored.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale(float amax) const {
    const float plain = plain_scale(amax);
    if (scale_format == ScaleFormat::fp32) return is_wide(scale_type) ? round_to(scale_type, plain) : plain;
    const float power = float_of((bits_of(plain) + (1U << kFloatFractionBits) - 1) & kInfinityBits);
    return is_wide(scale_type) ? round_to(scale_type, power) : power;
  }

  [[nodiscard]] constexpr Scaling scaling() const {
    if (static_scale || scale_format == ScaleFormat::ue8m0) return Scaling::by_reciprocal;
    if (recipe == Recipe::lmdeploy && scale_type == Element::fp32) return Scaling::by_amax;
    const bool divides =
        recipe == Recipe::tensorrt_llm || (recipe == Recipe::vllm && granularity != Granularity::tensor);
    return divides ? Scaling::by_division : Scaling::by_reciprocal;
  }

  // The FP8 code of a value. With a static scale, `amax` is not used.
  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code(float value, float stored_scale, float amax) const {
    if (gives_zeros(stored_scale, amax)) return encode(fp8, std::isnan(value) ? value : 0);
    switch (scaling()) {
      case Scaling::by_division: return encode(fp8, value / stored_scale);
      case Scaling::by_amax: return encode(fp8, value * (largest_of(fp8) / larger(amax, kLmdeployLeastAmax)));
      default: return encode(fp8, value * (1 / stored_scale));
    }
  }

  [[nodiscard]] constexpr bool gives_zeros(float stored_scale, float amax) const {
    return stored_scale == 0 || (!static_scale && amax == 0);
  }

 private:
  static constexpr float kLmdeployLeastAmax = 1e-6F;

  [[nodiscard]] FP8BENCH_HOST_DEVICE float plain_scale(float amax) const {
    const float top = largest_of(fp8);
    switch (recipe) {
      case Recipe::standard: return larger(amax / top, 0x1p-126F);
      case Recipe::sglang: return amax / top;
      case Recipe::tensorrt_llm: return round_to(wide, larger(amax / top, 1 / (512 * top)));
      case Recipe::lmdeploy: return larger(amax, kLmdeployLeastAmax) * (1 / top);
      case Recipe::deepgemm: return larger(amax, 1e-4F) * (1 / top);
      case Recipe::vllm: break;
    }
    if (granularity == Granularity::tensor) return amax / top;
    const bool by_line = granularity == Granularity::row || granularity == Granularity::column;
    return by_line ? larger(amax / top, 1 / (512 * top)) : larger(amax, 1e-10F) / top;
  }
};

}  // namespace fp8bench
