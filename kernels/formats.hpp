// The number formats and the kinds of arithmetic that every part of the project names.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define FP8BENCH_HOST_DEVICE __host__ __device__
#else
#define FP8BENCH_HOST_DEVICE
#endif

namespace fp8bench {

using std::int64_t;

// The type of values before quantizing and after multiplying.
enum class WideType : std::uint8_t { bf16, fp16, fp32 };
enum class Fp8Format : std::uint8_t { e4m3, e5m2, e4m3fnuz };
// Anything that a tensor can hold. `e8m0` is a bare exponent, which only scales use. `int32` is for counts
// and indices.
enum class Element : std::uint8_t { bf16, fp16, fp32, int32, e4m3, e5m2, e4m3fnuz, e8m0 };
// `ue8m0` scales are powers of two. MXFP8 stores them as `e8m0`, and other scalings like any other scale.
enum class ScaleFormat : std::uint8_t { fp32, ue8m0 };
// `tiled` is the order in which Blackwell's tensor cores read MXFP8's scales.
enum class ScaleLayout : std::uint8_t { plain, tiled };
// Whose quantization arithmetic is used. Configs call `standard` "default".
enum class Recipe : std::uint8_t {
  standard,
  tensorrt_llm,
  sglang,
  vllm,
  lmdeploy,
  deepgemm,
  // The rest are only rules by which MXFP8 rounds a scale's exponent.
  ocp,
  torchao,
  torchao_ceil,
  torchao_even,
  compressed_tensors,
};
constexpr bool is_mx_rule(Recipe recipe) { return recipe >= Recipe::ocp; }
// `precise` moves the tensor core's sum to fp32 every 128 of K; `fast` leaves it there.
enum class Accumulate : std::uint8_t { precise, fast };

// The side of the square that a block scale covers, and the usual width of a group.
inline constexpr int kScaleBlock = 128;
// The values along K that share one of MXFP8's scales.
inline constexpr int kMxGroup = 32;
// A tile of tiled scales has this many rows, and this many scales of each.
inline constexpr int kScaleTileRows = 128;
inline constexpr int kScaleTileColumns = 4;
// The stretch of K after which `precise` moves the tensor core's sum to fp32. K is split only between these.
inline constexpr int kPromotionLength = 128;
static_assert(kPromotionLength == kScaleBlock,
              "kernels and the model apply a block's scales as they promote its sum");

constexpr Element element_of(WideType type) {
  return type == WideType::bf16 ? Element::bf16 : type == WideType::fp16 ? Element::fp16 : Element::fp32;
}
constexpr WideType wide_type_of(Element type) {
  return type == Element::bf16 ? WideType::bf16 : type == Element::fp16 ? WideType::fp16 : WideType::fp32;
}
constexpr Element element_of(Fp8Format format) {
  return format == Fp8Format::e4m3   ? Element::e4m3
         : format == Fp8Format::e5m2 ? Element::e5m2
                                     : Element::e4m3fnuz;
}
constexpr Fp8Format fp8_format_of(Element type) {
  return type == Element::e4m3   ? Fp8Format::e4m3
         : type == Element::e5m2 ? Fp8Format::e5m2
                                 : Fp8Format::e4m3fnuz;
}
constexpr bool is_wide(Element type) { return type <= Element::fp32; }
constexpr int bytes_of(Element type) { return type < Element::fp32 ? 2 : type <= Element::int32 ? 4 : 1; }
constexpr int bytes_of(WideType type) { return bytes_of(element_of(type)); }

constexpr float max_finite(Fp8Format format) {
  return format == Fp8Format::e4m3 ? 448.0F : format == Fp8Format::e5m2 ? 57344.0F : 240.0F;
}

template <class T>
constexpr T ceil_div(T value, int64_t divisor) {
  return static_cast<T>((value + divisor - 1) / divisor);
}

template <class T>
constexpr T round_up(T value, int64_t multiple) {
  return static_cast<T>(ceil_div(value, multiple) * multiple);
}

}  // namespace fp8bench
