// What no kernel can compute is refused by every variant, whoever the caller is.
#include <gtest/gtest.h>

#include "kernels/catalog.hpp"
#include "random_problems.hpp"

namespace fp8bench::test {
namespace {

using enum Granularity;

constexpr int64_t kLargestSize = INT32_MAX;

template <class Variant>
testing::AssertionResult all_refuse(const std::vector<Offer<Variant>>& offers, const std::string& cause) {
  for (const auto& [variant, refusal] : offers) {
    if (refusal.find(cause) == std::string::npos) {
      return testing::AssertionFailure() << variant.name << " answers \"" << refusal << '"';
    }
  }
  return testing::AssertionResult(!offers.empty());
}

GemmProblem gemm_of_size(int64_t m, int64_t n, int64_t k) {
  return {.m = m, .n = n, .k = k, .x_stride = k, .w_stride = k, .out_stride = n};
}

TEST(GemmRefusals, OnlyFivePairsOfGranularitiesAreOffered) {
  const std::vector<std::pair<Granularity, Granularity>> computable{
      {tensor, tensor}, {tensor, row}, {row, tensor}, {row, row}, {group, block}};
  std::vector<std::pair<Granularity, Granularity>> offered;
  GemmProblem problem = gemm_of_size(64, 128, 256);
  for (const Granularity of_x : {tensor, row, column, group, block}) {
    for (const Granularity of_w : {tensor, row, column, group, block}) {
      problem.x_granularity = of_x;
      problem.w_granularity = of_w;
      const auto offers = gemm_offers(problem, {});
      if (offers.front().refusal.empty()) {
        offered.emplace_back(of_x, of_w);
      } else {
        EXPECT_TRUE(all_refuse(offers, "scales must be"));
      }
    }
  }
  EXPECT_EQ(offered, computable);
}

TEST(GemmRefusals, CoverSizesStridesFormatsAndDevices) {
  for (const int64_t size : {int64_t{-1}, kLargestSize + 1}) {
    for (const GemmProblem& problem :
         {gemm_of_size(size, 16, 16), gemm_of_size(16, size, 16), gemm_of_size(16, 16, size)}) {
      EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "each size"));
    }
  }
  for (const auto stride : {&GemmProblem::x_stride, &GemmProblem::w_stride, &GemmProblem::out_stride}) {
    GemmProblem problem = gemm_of_size(32, 32, 32);
    problem.*stride = 16;
    EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "stride"));
  }
  for (const auto format : {&GemmProblem::x_format, &GemmProblem::w_format}) {
    GemmProblem problem = gemm_of_size(32, 32, 32);
    problem.*format = Fp8Format::e4m3fnuz;
    EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "e4m3fnuz"));
  }
  EXPECT_TRUE(all_refuse(gemm_offers(gemm_of_size(32, 32, 32), {.sm = 86}), "sm_89"));
  EXPECT_TRUE(all_refuse(gemm_offers(gemm_of_size(kLargestSize, kLargestSize, 16), {}), "the problem"));
}

TEST(QuantizeRefusals, CoverSizesStridesGroupsAndDevicesInBothDirections) {
  for (const auto offers : {quantize_offers, dequantize_offers}) {
    for (const int64_t size : {int64_t{-1}, kLargestSize + 1}) {
      EXPECT_TRUE(all_refuse(offers(dense_problem(size, 16, row), {}), "each size"));
      EXPECT_TRUE(all_refuse(offers(dense_problem(16, size, row), {}), "each size"));
    }
    for (const auto stride : {&QuantizeProblem::wide_stride, &QuantizeProblem::fp8_stride}) {
      QuantizeProblem problem = dense_problem(4, 96, row);
      problem.*stride = 95;
      EXPECT_TRUE(all_refuse(offers(problem, {}), "stride"));
    }
    for (const int size : {0, 48, 256}) {
      QuantizeProblem problem = dense_problem(4, 96, group);
      problem.group_size = size;
      EXPECT_TRUE(all_refuse(offers(problem, {}), "the group size must be 32, 64 or 128"));
    }
    EXPECT_TRUE(all_refuse(offers(dense_problem(4, 96, row), {.sm = 86}), "sm_89"));
    for (const Granularity granularity : {tensor, row, column, group, block}) {
      EXPECT_TRUE(
          all_refuse(offers(dense_problem(kLargestSize, kLargestSize, granularity), {}), "more tiles"));
    }
  }
}

TEST(QuantizeRefusals, EachScaleNeedsAPlaceOfItsOwn) {
  QuantizeProblem problem = dense_problem(4, 384, group);  // has 4 x 3 scales
  for (const ScaleStrides strides : {ScaleStrides{}, {3, 0}, {0, 4}, {2, 1}, {1, 3}, {-3, 1}}) {
    problem.scale_strides = strides;
    EXPECT_TRUE(all_refuse(quantize_offers(problem, {}), "two in one place"));
  }
  for (const ScaleStrides strides : {ScaleStrides{3, 1}, {1, 4}, {7, 2}}) {
    problem.scale_strides = strides;
    EXPECT_EQ(quantize_offers(problem, {}).front().refusal, "");
  }
}

TEST(QuantizeRefusals, AStaticScaleIsPerTensor) {
  QuantizeProblem problem = dense_problem(4, 96, row);
  problem.static_scale = true;
  EXPECT_TRUE(all_refuse(quantize_offers(problem, {}), "a static scale must be per tensor"));
}

}  // namespace
}  // namespace fp8bench::test
