// The quantization recipes, one fp32 operation at a time.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/operand.hpp"
#include "numerics/model/numbers.hpp"

namespace fp8bench {

// How a value meets its scale s.
enum class ScaleMethod : std::uint8_t {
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
  Scaling scaling;
  bool static_scale = false;
  Element wide = Element::bf16;
  Element fp8 = Element::e4m3;
  Element scale_type = Element::fp32;
  // What an older release of an engine, or a faulty kernel, does otherwise.
  ScaleMethod other_method = ScaleMethod::as_recipe;
  Element quotient_type = Element::fp32;
  float least_scale = 0;                                     // a floor beyond the recipe's own
  float most_amax = std::numeric_limits<float>::infinity();  // a cap, past which values saturate

  // The dynamic scale of a group, as it is stored.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale(float amax) const {
    const float plain = larger(plain_scale(smaller(amax, most_amax)), least_scale);
    if (scale_format == ScaleFormat::fp32) return is_wide(scale_type) ? round_to(scale_type, plain) : plain;
    const float power = float_of((bits_of(plain) + (1U << kFloatFractionBits) - 1) & kInfinityBits);
    return is_wide(scale_type) ? round_to(scale_type, power) : power;
  }

  [[nodiscard]] constexpr ScaleMethod method() const {
    if (other_method != ScaleMethod::as_recipe) return other_method;
    if (static_scale || scale_format == ScaleFormat::ue8m0) return ScaleMethod::by_reciprocal;
    if ((recipe == Recipe::lmdeploy || is_sglang_group()) && scale_type == Element::fp32)
      return ScaleMethod::by_amax;
    const bool divides = recipe == Recipe::tensorrt_llm || recipe == Recipe::vllm;
    return divides && !scaling.is_tensor() ? ScaleMethod::by_division : ScaleMethod::by_reciprocal;
  }

  [[nodiscard]] constexpr float limit() const { return limit_of(recipe, fp8_format_of(fp8)); }

  // Whether the two give the same codes for the same scales.
  [[nodiscard]] constexpr bool encodes_like(const Quantizer& other) const {
    return method() == other.method() && limit() == other.limit() &&
           (method() != ScaleMethod::by_amax || least_amax() == other.least_amax());
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code_of(float quotient) const {
    if (quotient_type != Element::fp32) quotient = round_to(quotient_type, quotient);
    return encode(fp8, larger(smaller(quotient, limit()), -limit()));
  }

  // The FP8 code of a value. With a static scale, `amax` is not used.
  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code(float value, float stored_scale, float amax) const {
    if (gives_zeros(stored_scale, amax)) return encode(fp8, std::isnan(value) ? value : 0);
    switch (method()) {
      case ScaleMethod::by_division: return code_of(value / stored_scale);
      case ScaleMethod::by_amax:
        return code_of(value * (limit() / larger(smaller(amax, most_amax), least_amax())));
      default: return code_of(value * (1 / stored_scale));
    }
  }

  [[nodiscard]] constexpr bool gives_zeros(float stored_scale, float amax) const {
    return stored_scale == 0 || (!static_scale && amax == 0);
  }

 private:
  [[nodiscard]] constexpr bool is_sglang_group() const {
    return recipe == Recipe::sglang && scaling.is_group();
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
    if (scaling.is_tensor()) return amax / top;
    const bool by_line = scaling.is_row() || scaling.is_column();
    if (by_line) return larger(amax / top, 1 / (512 * top));
    const float scale = larger(amax, least_amax()) / top;
    return scale_format == ScaleFormat::ue8m0 ? larger(scale, 1e-10F) : scale;
  }
};

}  // namespace fp8bench
