// The quantization recipes, one fp32 operation at a time.
#pragma once

#include <cstdint>

#include "reference/numbers.hpp"

namespace fp8bench {

// How a value meets its scale s.
enum class Scaling : std::uint8_t {
  as_recipe,
  by_reciprocal,  // x * (1 / s)
  by_division,    // x / s
  by_amax,        // x * (F / amax)
};

// F: the magnitude that amax is scaled to, and at which values saturate.
constexpr float limit_of(Recipe recipe, Fp8Format format) {
  return recipe == Recipe::vllm && format == Fp8Format::e4m3fnuz ? 224.0F : max_finite(format);
}

struct Quantizer {
  Recipe recipe = Recipe::standard;
  ScaleFormat scale_format = ScaleFormat::fp32;
  Granularity granularity = Granularity::tensor;
  bool static_scale = false;
  Element wide = Element::bf16;
  Element fp8 = Element::e4m3;
  Element scale_type = Element::fp32;
  // What an older release of an engine, or a faulty kernel, does otherwise.
  Scaling other_scaling = Scaling::as_recipe;
  Element quotient_type = Element::fp32;

  // The dynamic scale of a group, as it is stored.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale(float amax) const {
    const float plain = plain_scale(amax);
    if (scale_format == ScaleFormat::fp32) return is_wide(scale_type) ? round_to(scale_type, plain) : plain;
    const float power = float_of((bits_of(plain) + (1U << kFloatFractionBits) - 1) & kInfinityBits);
    return is_wide(scale_type) ? round_to(scale_type, power) : power;
  }

  [[nodiscard]] constexpr Scaling scaling() const {
    if (other_scaling != Scaling::as_recipe) return other_scaling;
    if (static_scale || scale_format == ScaleFormat::ue8m0) return Scaling::by_reciprocal;
    if ((recipe == Recipe::lmdeploy || is_sglang_group()) && scale_type == Element::fp32)
      return Scaling::by_amax;
    const bool divides = recipe == Recipe::tensorrt_llm || recipe == Recipe::vllm;
    return divides && granularity != Granularity::tensor ? Scaling::by_division : Scaling::by_reciprocal;
  }

  [[nodiscard]] constexpr float limit() const { return limit_of(recipe, fp8_format_of(fp8)); }

  // Whether the two give the same codes for the same scales.
  [[nodiscard]] constexpr bool encodes_like(const Quantizer& other) const {
    return scaling() == other.scaling() && limit() == other.limit() &&
           (scaling() != Scaling::by_amax || least_amax() == other.least_amax());
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code_of(float quotient) const {
    if (quotient_type != Element::fp32) quotient = round_to(quotient_type, quotient);
    return encode(fp8, larger(smaller(quotient, limit()), -limit()));
  }

  // The FP8 code of a value. With a static scale, `amax` is not used.
  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code(float value, float stored_scale, float amax) const {
    if (gives_zeros(stored_scale, amax)) return encode(fp8, std::isnan(value) ? value : 0);
    switch (scaling()) {
      case Scaling::by_division: return code_of(value / stored_scale);
      case Scaling::by_amax: return code_of(value * (limit() / larger(amax, least_amax())));
      default: return code_of(value * (1 / stored_scale));
    }
  }

  [[nodiscard]] constexpr bool gives_zeros(float stored_scale, float amax) const {
    return stored_scale == 0 || (!static_scale && amax == 0);
  }

 private:
  [[nodiscard]] constexpr bool is_sglang_group() const {
    return recipe == Recipe::sglang && granularity == Granularity::group;
  }
  // Of the recipes that floor it.
  [[nodiscard]] constexpr float least_amax() const {
    return recipe == Recipe::lmdeploy ? 1e-6F : recipe == Recipe::deepgemm ? 1e-4F : 1e-10F;
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE float plain_scale(float amax) const {
    const float top = limit();
    switch (recipe) {
      case Recipe::standard: return larger(amax / top, 0x1p-126F);
      case Recipe::sglang: return is_sglang_group() ? larger(amax, least_amax()) * (1 / top) : amax / top;
      case Recipe::tensorrt_llm: return round_to(wide, larger(amax / top, 1 / (512 * top)));
      case Recipe::lmdeploy:
      case Recipe::deepgemm: return larger(amax, least_amax()) * (1 / top);
      case Recipe::vllm: break;
    }
    if (granularity == Granularity::tensor) return amax / top;
    const bool by_line = granularity == Granularity::row || granularity == Granularity::column;
    if (by_line) return larger(amax / top, 1 / (512 * top));
    const float scale = larger(amax, least_amax()) / top;
    return scale_format == ScaleFormat::ue8m0 ? larger(scale, 1e-10F) : scale;
  }
};

}  // namespace fp8bench
