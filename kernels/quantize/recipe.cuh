// A recipe as data, so that one kernel serves all of them: from an amax to a scale, and from values to bytes.
#pragma once

#include <bit>
#include <cfloat>
#include <cmath>

#include "kernels/quantize/amax.cuh"

namespace fp8bench::quantizer {

// With 48 registers an SM holds 1,280 threads, whose loads in flight keep memory busy. Later GPUs would
// spill.
#if __CUDA_ARCH__ > 900
inline constexpr int kRegisters = 64;
#else
inline constexpr int kRegisters = 48;
#endif

struct Scale {
  float stored = 0;
  float factor = 0;  // what elements are multiplied or divided by; negative where they must all become +0
};

enum class Apply : std::uint8_t {
  multiply,
  divide,
  erase,  // all but NaN become zero, even infinities
};

struct Encoding {
  Fp8Format format = Fp8Format::e4m3;
  Apply apply = Apply::multiply;
  bool stops_at_224 = false;  // e4m3fnuz's largest value, 240, is not used
};

class ScaleRule {
 public:
  explicit ScaleRule(const QuantizeProblem& problem)
      : max_(max_finite(problem.format())),
        scale_type_(problem.scale_type()),
        power_of_two_(problem.scale_format == ScaleFormat::ue8m0) {
    const Scaling scaling = problem.fp8.scaling;
    const bool stops_at_224 = problem.recipe == Recipe::vllm && problem.format() == Fp8Format::e4m3fnuz;
    if (stops_at_224) max_ = 224.0F;
    inverse_max_ = 1.0F / max_;
    switch (problem.recipe) {
      case Recipe::standard: min_scale_ = FLT_MIN; break;
      case Recipe::sglang:
        if (scaling.is_group()) scale_by_amax(1e-10F);
        break;
      case Recipe::tensorrt_llm:
        min_scale_ = 1.0F / (512.0F * max_);
        precision_ = problem.wide;
        if (!scaling.is_tensor()) factor_ = Factor::scale;
        break;
      case Recipe::vllm:
        if (scaling.is_tensor()) break;
        if (scaling.is_group() || scaling.is_block()) {
          min_amax_ = 1e-10F;
          if (power_of_two_) min_scale_ = 1e-10F;
        } else {
          min_scale_ = 1.0F / (512.0F * max_);
        }
        factor_ = Factor::scale;
        break;
      case Recipe::lmdeploy: scale_by_amax(1e-6F); break;
      case Recipe::deepgemm:
        min_amax_ = 1e-4F;
        reciprocal_max_ = 1.0F / max_;
        break;
      default: break;
    }
    if (problem.fp8.is_mx()) round_exponents(problem);
    if (power_of_two_ || problem.static_scale) factor_ = Factor::reciprocal;
    rounds_ = power_of_two_ || precision_ != WideType::fp32 || scale_type_ != WideType::fp32;
    encoding_ = {problem.format(), factor_ == Factor::scale ? Apply::divide : Apply::multiply, stops_at_224};
  }

  [[nodiscard]] __device__ Scale scale_for(Amax bits) const {
    const float amax = fmaxf(__uint_as_float(bits), min_amax_);
    float scale = reciprocal_max_ != 0.0F ? amax * reciprocal_max_ : __fdiv_rn(amax, max_);
    scale = fmaxf(scale, min_scale_);
    if (rounds_) scale = rounded(scale, bits);
    if (bits == 0) return {scale, -1.0F};
    if (scale == 0.0F) return {scale, factor_ == Factor::scale ? -INFINITY : -0.0F};
    if (factor_ == Factor::reciprocal) return {scale, __frcp_rn(scale)};
    return {scale, factor_ == Factor::scale ? scale : __fdiv_rn(max_, amax)};
  }

  // The same stored scale, to within an ulp, without a division's branches. An exact quotient stays exact.
  [[nodiscard]] __device__ float near_scale_for(Amax bits) const {
    const float amax = fmaxf(__uint_as_float(bits), min_amax_);
    const float guess = amax * inverse_max_;
    const bool corrects = reciprocal_max_ == 0.0F && amax < INFINITY;
    const float scale =
        fmaxf(corrects ? fmaf(fmaf(-guess, max_, amax), inverse_max_, guess) : guess, min_scale_);
    return rounds_ ? rounded(scale, bits) : scale;
  }

  [[nodiscard]] __device__ Encoding encoding() const { return encoding_; }

 private:
  static constexpr std::uint32_t kMantissa = 0x7FFFFF;
  enum class Factor : std::uint8_t { reciprocal, scale, max_over_amax };

  void scale_by_amax(float min_amax) {
    min_amax_ = min_amax;
    reciprocal_max_ = 1.0F / max_;
    if (scale_type_ == WideType::fp32) factor_ = Factor::max_over_amax;
  }

  // Each of MXFP8's rules takes the next exponent from some fraction of amax on, or never.
  void round_exponents(const QuantizeProblem& problem) {
    const auto top = std::bit_cast<std::uint32_t>(max_);
    const std::uint32_t half_step = problem.format() == Fp8Format::e5m2 ? 1U << 20 : 1U << 19;
    switch (problem.recipe) {
      case Recipe::standard: carry_ = kMantissa - (top & kMantissa); break;
      case Recipe::compressed_tensors: carry_ = kMantissa - (top & kMantissa) + 1; break;
      case Recipe::torchao_ceil: carry_ = kMantissa; break;
      case Recipe::torchao_even: carry_ = half_step; break;
      default: break;
    }
    top_exponent_ = static_cast<std::uint8_t>((top >> 23) - 127);
    power_of_two_ = true;
    reciprocal_max_ = inverse_max_;  // the quotient is not used, so it need not be a division's
  }

  [[nodiscard]] __device__ float rounded(float scale, Amax amax) const {
    if (top_exponent_ != 0) {
      const int byte = static_cast<int>((amax + carry_) >> 23) - top_exponent_;
      return amax > __float_as_uint(FLT_MAX) ? 0x1p127F : __int_as_float(max(byte * (1 << 23), 1 << 22));
    }
    scale = round_to(precision_, scale);
    if (power_of_two_) scale = __uint_as_float((__float_as_uint(scale) + kMantissa) & ~kMantissa);
    return round_to(scale_type_, scale);
  }

  float max_;
  float inverse_max_ = 0;
  float reciprocal_max_ = 0;  // set where the recipe multiplies by it rather than divide by max_
  float min_amax_ = 0;
  float min_scale_ = 0;
  std::uint32_t carry_ = 0;        // with MXFP8, what is added to amax's bits before its exponent is taken
  std::uint8_t top_exponent_ = 0;  // of the format's largest value; set only with MXFP8
  WideType precision_ = WideType::fp32;
  WideType scale_type_;
  bool power_of_two_;
  bool rounds_ = false;
  Factor factor_ = Factor::reciprocal;
  Encoding encoding_;
};

// e4m3fnuz spells v as e4m3 spells 2v. But it has no -0, whose code is its NaN, and e4m3's NaN is its 240.
__device__ inline std::uint32_t to_e4m3fnuz(float value, bool stops_at_224) {
  if (isnan(value)) return 0x80;
  const std::uint32_t code = ptx::to_e4m3x2(2.0F * value, 0.0F);
  if (fabsf(value) > 232.0F && !stops_at_224) return code | 0x7F;
  return code == 0x80 ? 0 : code;
}

__device__ inline std::uint32_t to_fp8x4(Encoding encoding, const float* v) {
  const Fp8Format format = encoding.format;
  if (format == Fp8Format::e4m3) return ptx::join(ptx::to_e4m3x2(v[0], v[1]), ptx::to_e4m3x2(v[2], v[3]));
  if (format == Fp8Format::e5m2) return ptx::join(ptx::to_e5m2x2(v[0], v[1]), ptx::to_e5m2x2(v[2], v[3]));
  const auto byte = [&](int e) { return to_e4m3fnuz(v[e], encoding.stops_at_224) << 8 * e; };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

// A factor for all the elements of a vector, to be indexed like an array of them.
struct SameFactor {
  float factor;
  __device__ float operator[](int /*element*/) const { return factor; }
};

// The zero of the other sign. Adding -0 changes nothing, and adding +0 turns -0 into +0.
__device__ inline float zero_against(float factor) {
  return __uint_as_float(~__float_as_uint(factor) & 0x80000000U);
}

// Replaces the first words of `vector` with its FP8 bytes.
template <WideType kWide, class Factors>
__device__ void encode_vector(Words<4>& vector, Factors factors, Encoding encoding) {
  constexpr int kElements = vector_elements(kWide);
  float values[kElements];
  const auto scale_each = [&](auto scaled) {
#pragma unroll
    for (int e = 0; e < kElements; ++e) values[e] = scaled(element_of<kWide>(vector, e), factors[e]);
  };
  if (encoding.apply == Apply::divide) {
    scale_each([](float x, float factor) { return __fdiv_rn(x, factor) + zero_against(factor); });
  } else if (encoding.apply == Apply::multiply) {
    scale_each([](float x, float factor) { return fmaf(x, factor, zero_against(factor)); });
  } else {
    scale_each([](float x, float /*factor*/) { return isnan(x) ? x : 0.0F; });
  }
#pragma unroll
  for (int e = 0; e < kElements; e += 4) vector.word[e / 4] = to_fp8x4(encoding, &values[e]);
}

// `factors_of(vector)[element]` is an element's Scale::factor. The usual encoding has straight code, and all
// the others share a loop.
template <WideType kWide, class FactorsOf>
__device__ void encode_vectors(Words<4> (&vectors)[kThreadVectors], Encoding encoding, FactorsOf factors_of) {
  constexpr Encoding kUsual = {Fp8Format::e4m3, Apply::multiply};
  if (encoding.format == kUsual.format && encoding.apply == kUsual.apply) {
#pragma unroll
    for (int i = 0; i < kThreadVectors; ++i) encode_vector<kWide>(vectors[i], factors_of(i), kUsual);
  } else {
    update_in_a_loop(vectors,
                     [&](int i, Words<4>& vector) { encode_vector<kWide>(vector, factors_of(i), encoding); });
  }
}

// Converts and stores a strand.
template <WideType kWide, class FactorsOf>
__device__ void encode_strand(const Strand<kWide>& strand, Words<4> (&vectors)[kThreadVectors],
                              Encoding encoding, FactorsOf factors_of) {
  encode_vectors<kWide>(vectors, encoding, factors_of);
  typename Strand<kWide>::Fp8Vector bytes[kThreadVectors];
#pragma unroll
  for (int i = 0; i < kThreadVectors; ++i) {
#pragma unroll
    for (int w = 0; w < Strand<kWide>::kElements / 4; ++w) bytes[i].word[w] = vectors[i].word[w];
  }
  strand.store(bytes);
}

// What a static scale multiplies by. Where that is zero, it changes the encoding instead.
__device__ inline float given_factor(float scale, Encoding& encoding) {
  encoding.apply = scale == 0.0F ? Apply::erase : Apply::multiply;
  return __frcp_rn(scale);
}

__device__ inline void store_scale(Element type, void* scales, int64_t index, float scale) {
  if (type != Element::e8m0) return store_wide(wide_type_of(type), scales, index, scale);
  static_cast<std::uint8_t*>(scales)[index] = byte_of_scale(scale);
}

// The scale that a thread writes, if any: that of the element at `position`.
class ScaleSlot {
 public:
  __device__ ScaleSlot(const Arguments& arguments, bool writes, Position position) : arguments_(arguments) {
    const ScaleGrid& grid = arguments.plan.scales;
    const Position cell = grid.cell_of(position);
    if (writes && cell.row < grid.shape.rows && cell.column < grid.shape.columns)
      index_ = arguments.scale_index(cell);
    asm volatile("" : "+l"(index_));  // computed here, it takes fewer registers than the position would
  }

  __device__ void store(float scale) const {
    if (index_ >= 0) store_scale(arguments_.plan.problem.fp8.scale_type, arguments_.scales, index_, scale);
  }

 private:
  const Arguments& arguments_;
  int64_t index_ = -1;
};

}  // namespace fp8bench::quantizer
