// Our conversions against the CUDA Toolkit's, which also run on the host.
#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include "numerics/model/numbers.hpp"

namespace fp8bench {
namespace {

TEST(ToolkitConversions, AgreeWithOursOnEncoding) {
  // Every bf16 number, and after it the fp32 numbers at and around a tie of fp16 and of bf16.
  for (std::uint32_t high = 0; high <= 0xFFFF; ++high) {
    for (const std::uint32_t low : {0U, 1U, 0x1000U, 0x3000U, 0x7FFFU, 0x8000U, 0x8001U, 0xFFFFU}) {
      const float value = float_of(high << 16 | low);
      const auto agrees = [&](Element type, std::uint32_t code) {
        return identical(round_to(type, value), decode(type, code));
      };
      ASSERT_TRUE(agrees(Element::e4m3, __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3)) &&
                  agrees(Element::e5m2, __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E5M2)) &&
                  agrees(Element::fp16, __half_as_ushort(__float2half_rn(value))) &&
                  agrees(Element::bf16, __bfloat16_as_ushort(__float2bfloat16_rn(value))))
          << std::hexfloat << value;
    }
  }
}

TEST(ToolkitConversions, AgreeWithOursOnDecoding) {
  for (std::uint32_t code = 0; code <= 0xFFFF; ++code) {
    ASSERT_TRUE(identical(decode(Element::fp16, code), __half2float(__ushort_as_half(code)))) << code;
    if (code > 0xFF) continue;
    ASSERT_TRUE(
        identical(decode(Element::e4m3, code), __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3))));
    ASSERT_TRUE(
        identical(decode(Element::e5m2, code), __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E5M2))));
  }
}

}  // namespace
}  // namespace fp8bench
