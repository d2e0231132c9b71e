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

// Whether scales cover 32 values in some direction, as MXFP8's do.
constexpr bool has_mx_groups(const Scaling& scaling) {
  return scaling.is_mx() || scaling == Scaling{kMxGroup, 1};
}

// Whether a result that claims no recipe is tried with this one.
constexpr bool is_worth_trying(Recipe recipe, ScaleFormat format, const Scaling& scaling) {
  return !is_mx_rule(recipe) || (format == ScaleFormat::ue8m0 && has_mx_groups(scaling));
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
  float rounds_up_from = 0;  // a power of two is the next one from this fraction of the scale on, not above 1

  // The dynamic scale of a group, as it is stored.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale(float amax) const {
    if (is_mx_rule(recipe) || (recipe == Recipe::standard && scale_type == Element::e8m0 &&
                               has_mx_groups(scaling) && rounds_up_from == 0))
      return larger(mx_scale(smaller(amax, most_amax)), least_scale);
    const float plain = larger(plain_scale(smaller(amax, most_amax)), least_scale);
    if (rounds_up_from > 0)
      return binade_of(plain) * (plain >= rounds_up_from * binade_of(plain) ? 2.0F : 1.0F);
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

  // Takes amax's binade to the format's last one, or by some rules to the one below that.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float mx_scale(float amax) const {
    constexpr float kLeast = 0x1p-127F, kMost = 0x1p127F;
    if (std::isinf(amax) || binade_of(amax) == 0) return std::isinf(amax) ? kMost : kLeast;
    const float fraction = amax / binade_of(amax), top = binade_of(limit());
    const float half_step = power_of_two(-encoding_of(fp8).fraction_bits - 1);
    const bool doubles = recipe == Recipe::standard             ? fraction > limit() / top
                         : recipe == Recipe::compressed_tensors ? fraction >= limit() / top
                         : recipe == Recipe::torchao_ceil
                             ? fraction > 1
                             : recipe == Recipe::torchao_even && fraction >= 2 - half_step;
    return larger(binade_of(amax) / top * (doubles ? 2.0F : 1.0F), kLeast);
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE float plain_scale(float amax) const {
    const float top = limit();
    switch (recipe) {
      case Recipe::standard: return larger(amax / top, 0x1p-126F);
      case Recipe::sglang: return is_sglang_group() ? larger(amax, least_amax()) * (1 / top) : amax / top;
      case Recipe::tensorrt_llm: return round_to(wide, larger(amax / top, 1 / (512 * top)));
      case Recipe::lmdeploy:
      case Recipe::deepgemm: return larger(amax, least_amax()) * (1 / top);
      default: break;  // vLLM's
    }
    if (scaling.is_tensor()) return amax / top;
    const bool by_line = scaling.is_row() || scaling.is_column();
    if (by_line) return larger(amax / top, 1 / (512 * top));
    const float scale = larger(amax, least_amax()) / top;
    return scale_format == ScaleFormat::ue8m0 ? larger(scale, 1e-10F) : scale;
  }
};

}  // namespace fp8bench
