// What no kernel can compute is refused by every variant, whoever the caller is.
#include <gtest/gtest.h>

#include "kernels/catalog.hpp"
#include "random_problems.hpp"

namespace fp8bench::test {
namespace {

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

TEST(GemmRefusals, OnlySixPairsOfScalingsAreOffered) {
  const std::vector<std::pair<Scaling, Scaling>> computable{{kPerTensor, kPerTensor}, {kPerTensor, kPerRow},
                                                            {kPerRow, kPerTensor},    {kPerRow, kPerRow},
                                                            {kPerGroup, kPerGroup},   {kPerGroup, kPerBlock}};
  std::vector<std::pair<Scaling, Scaling>> offered;
  for (const Scaling of_x : {kPerTensor, kPerRow, kPerColumn, kPerGroup, kPerBlock}) {
    for (const Scaling of_w : {kPerTensor, kPerRow, kPerColumn, kPerGroup, kPerBlock}) {
      const auto offers = gemm_offers(dense_product(64, 128, 256, of_x, of_w), {});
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
    for (const Product& problem :
         {dense_product(size, 16, 16), dense_product(16, size, 16), dense_product(16, 16, size)}) {
      EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "each size"));
    }
  }
  for (const auto operand : {&Product::x, &Product::w, &Product::out}) {
    Product problem = dense_product(32, 32, 32);
    (problem.*operand).strides.row = 16;
    EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "stride"));
  }
  for (const auto operand : {&Product::x, &Product::w}) {
    Product problem = dense_product(32, 32, 32);
    (problem.*operand).type = Element::e4m3fnuz;
    EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), "e4m3fnuz"));
  }
  EXPECT_TRUE(all_refuse(gemm_offers(dense_product(32, 32, 32), {.sm = 86}), "sm_89"));
  auto too_many_tiles = gemm_offers(dense_product(kLargestSize, kLargestSize, 2048), {});
  std::erase_if(too_many_tiles, [](const auto& offer) {
    return offer.refusal == "it is for MXFP8" || offer.variant.realigns;
  });
  EXPECT_TRUE(all_refuse(too_many_tiles, "the problem"));
}

TEST(GemmRefusals, CoverWhatAnOperandCanDescribeAndNoKernelReads) {
  const std::pair<void (*)(Product&), const char*> edits[] = {
      {[](Product& it) {
         it.x.scaling = {1, 32};
       },
       "scales must be per"},
      {[](Product& it) {
         it.w.scaling = {32, 32};
       },
       "scales must be per"},
      {[](Product& it) { it.w.scale_type = Element::e8m0; }, "fp32"},
      {[](Product& it) {
         it.x.scale_strides = {2, 1};
       },
       "side by side"},
      {[](Product& it) {
         it.w.strides = {1, 256};
       },
       "side by side"},
      {[](Product& it) { it.x.type = Element::bf16; }, "FP8"},
      {[](Product& it) { it.out.rows = 63; }, "do not agree"},
  };
  for (const auto& [edit, cause] : edits) {
    Product problem = dense_product(64, 256, 256, kPerGroup, kPerBlock);
    edit(problem);
    EXPECT_TRUE(all_refuse(gemm_offers(problem, {}), cause));
  }
}

TEST(QuantizeRefusals, CoverSizesStridesGroupsAndDevicesInBothDirections) {
  for (const auto offers : {quantize_offers, dequantize_offers}) {
    for (const int64_t size : {int64_t{-1}, kLargestSize + 1}) {
      EXPECT_TRUE(all_refuse(offers(dense_problem(size, 16, kPerRow), {}), "each size"));
      EXPECT_TRUE(all_refuse(offers(dense_problem(16, size, kPerRow), {}), "each size"));
    }
    for (const bool of_wide : {true, false}) {
      QuantizeProblem problem = dense_problem(4, 96, kPerRow);
      (of_wide ? problem.wide_stride : problem.fp8.strides.row) = 95;
      EXPECT_TRUE(all_refuse(offers(problem, {}), "stride"));
    }
    for (const int size : {0, 48, 256}) {
      QuantizeProblem problem = dense_problem(4, 96, kPerGroup);
      problem.fp8.scaling.columns = size;
      EXPECT_TRUE(all_refuse(offers(problem, {}), "the group size must be 32, 64 or 128"));
    }
    EXPECT_TRUE(all_refuse(offers(dense_problem(4, 96, kPerRow), {.sm = 86}), "sm_89"));
    for (const Scaling scaling : {kPerTensor, kPerRow, kPerColumn, kPerGroup, kPerBlock}) {
      EXPECT_TRUE(all_refuse(offers(dense_problem(kLargestSize, kLargestSize, scaling), {}), "more tiles"));
    }
  }
}

TEST(QuantizeRefusals, EachScaleNeedsAPlaceOfItsOwn) {
  QuantizeProblem problem = dense_problem(4, 384, kPerGroup);  // has 4 x 3 scales
  for (const Strides strides : {Strides{0, 0}, {3, 0}, {0, 4}, {2, 1}, {1, 3}, {-3, 1}}) {
    problem.fp8.scale_strides = strides;
    EXPECT_TRUE(all_refuse(quantize_offers(problem, {}), "two in one place"));
  }
  for (const Strides strides : {Strides{3, 1}, {1, 4}, {7, 2}}) {
    problem.fp8.scale_strides = strides;
    EXPECT_EQ(quantize_offers(problem, {}).front().refusal, "");
  }
}

TEST(QuantizeRefusals, AStaticScaleIsPerTensor) {
  QuantizeProblem problem = dense_problem(4, 96, kPerRow);
  problem.static_scale = true;
  EXPECT_TRUE(all_refuse(quantize_offers(problem, {}), "a static scale must be per tensor"));
}

}  // namespace
}  // namespace fp8bench::test
