// What is settled before a case runs: who takes part, and where its operands lie.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/contenders/plugin.hpp"
#include "bench/runner/layout.hpp"
#include "config/describe.hpp"
#include "contenders/asked.hpp"
#include "edge_cases.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using Names = std::vector<std::string>;

Contenders contenders_for(Case spec, const Names& kernels, const Contenders& plugins = {}) {
  spec.kernels = kernels;
  return choose_contenders({}, plugins)(spec);
}

Names rows_for(const Case& spec, const Names& kernels, const Contenders& plugins = {}) {
  Names names;
  for (const auto& contender : contenders_for(spec, kernels, plugins)) names.push_back(contender->kernel);
  return names;
}

// Of the last step.
std::string variant_for(const Case& spec, const std::string& kernel) {
  return Asked(spec).offer_of(*contenders_for(spec, {kernel}).front()).variant;
}

const Case kGemm = gemm_case(16, 256, 2048);
const Case kQuantize = quantizer_case("quantize", 16, 256, Granularity::row);

TEST(Contenders, OnePinKeepsThePlainNameAndMoreDoNot) {
  const Names all = rows_for(kGemm, {"fp8bench:*"});
  ASSERT_GT(all.size(), 1U);
  const std::string& pin = all.back();
  EXPECT_EQ("fp8bench:" + variant_for(kGemm, "fp8bench"), all[0]);
  EXPECT_EQ("fp8bench:" + variant_for(kGemm, pin), pin);
  EXPECT_EQ(rows_for(kGemm, {pin, "cublaslt"}), (Names{"fp8bench", "cublaslt"}));
  EXPECT_EQ(rows_for(kGemm, {"fp8bench", pin}), (Names{"fp8bench", pin}));
  EXPECT_EQ(rows_for(kGemm, {all[0], pin}), (Names{all[0], pin}));
  EXPECT_EQ(rows_for(kGemm, {pin, "fp8bench:*"}).size(), all.size());
}

TEST(Contenders, EachOpHasItsOwnContenders) {
  EXPECT_EQ(rows_for(kQuantize, {"fp8bench", "cublaslt", "cublaslt-bf16"}), Names{"fp8bench"});
  EXPECT_EQ(rows_for(kGemm, {"cublaslt-control"}), (Names{"cublaslt-control", "cublaslt"}));
  Case compared = kGemm;
  compared.tolerance = Tolerance{.relative = 0, .against = Against::cublaslt};
  EXPECT_EQ(rows_for(compared, {"fp8bench"}), (Names{"fp8bench", "cublaslt"}));

  const Contenders plugins = plugin_contenders({"q.so"}, {.name = "q", .functions = {{"quantize", {}}}});
  Case linear = kGemm;
  linear.op = "linear";
  EXPECT_EQ(rows_for(kGemm, {"fp8bench"}, plugins), Names{"fp8bench"});
  EXPECT_EQ(rows_for(kQuantize, {"cublaslt"}, plugins), Names{"plugin:q"});
  EXPECT_EQ(rows_for(linear, {"fp8bench"}, plugins), (Names{"fp8bench", "plugin:q"}));
}

TEST(Contenders, WhatCannotRunKeepsARowWithTheReason) {
  const std::string hopper_pin = contenders_for(kGemm, {"fp8bench:*"})[0]->kernel;
  for (const std::string& pin : {hopper_pin, hopper_pin + "*"}) {
    const Contenders found = contenders_for(gemm_case(16, 256, 17), {pin});
    ASSERT_EQ(found.size(), 1U);
    EXPECT_NE(found[0]->refusal, "");
  }
  EXPECT_TRUE(contains(contenders_for(kQuantize, {hopper_pin})[0]->refusal, "no variant of quantize"));
  EXPECT_TRUE(contains(contenders_for(kQuantize, {"cublaslt"})[0]->refusal, "can quantize"));

  Case elsewhere = kGemm;
  elsewhere.target_sm = {89, 100};
  for (const auto& contender : choose_contenders({})(elsewhere)) {
    EXPECT_EQ(contender->refusal, "the case is for sm_89 or sm_100, and this GPU is sm_90");
  }
  elsewhere.target_sm.push_back(90);
  EXPECT_EQ(choose_contenders({})(elsewhere)[0]->refusal, "");
}

TEST(Contenders, ANameThatMatchesNothingIsRefused) {
  const std::string pin = "fp8bench:" + operation_named("gemm").kernels().back().variants.front();
  EXPECT_NO_THROW(require_known_kernels({"fp8bench", "cublaslt-control", "fp8bench:*", pin}));
  for (const char* name : {"cublas", "fp8bench:", "fp8bench:nothing*", "*"}) {
    EXPECT_THROW(require_known_kernels({name}), InputError) << name;
  }
  try {
    require_known_kernels({pin + "z"});
    ADD_FAILURE();
  } catch (const InputError& error) {
    EXPECT_TRUE(contains(error.what(), "did you mean '" + pin + "'")) << error.what();
  }
}

TEST(EdgeCases, ReachEveryVariantOnAnH100) {
  for (const std::vector<Case>& cases : {edge_cases(), small_cases(), large_cases()}) {
    Names covered;
    for (const Case& spec : cases) {
      for (const auto& contender : choose_contenders({})(spec)) {
        EXPECT_EQ(contender->refusal, "") << case_id(spec);
        covered.push_back(variant_key(spec.op, contender->kernel));
      }
    }
    EXPECT_EQ(variants_missing_from(covered), Names{});
  }
}

using Span = std::pair<int64_t, int64_t>;

void add_rows(const Region& region, std::vector<Span>& spans) {
  for (int64_t row = 0; row < region.rows && region.row_bytes > 0; ++row) {
    const int64_t start = region.offset + row * region.stride_bytes;
    spans.emplace_back(start, start + region.row_bytes);
  }
}

// With all that cuBLASLt adds.
Layout layout_of(const Case& spec, int copies) {
  Pipeline pipeline = operation_named(spec.op).pipeline(spec);
  for (const auto& contender : contenders_for(spec, {"cublaslt", "cublaslt-bf16"}))
    (void)contender->join(pipeline);
  return plan_layout(pipeline.tensors, copies);
}

std::vector<Case> cases_with_linear() {
  std::vector<Case> cases = edge_cases();
  for (Case spec : edge_cases()) {
    spec.op = "linear";
    if (spec.n > 0) cases.push_back(spec);
  }
  return cases;
}

TEST(Layout, PartsAreAlignedAndKeptApart) {
  for (const Case& spec : cases_with_linear()) {
    const Layout layout = layout_of(spec, 3);
    std::vector<Span> spans = {
        {0, 0}, {layout.input_bytes, layout.input_bytes}, {layout.copy_bytes, 3 * layout.copy_bytes}};
    for (const auto& [name, region] : layout.regions)
      spans.emplace_back(region.offset, region.offset + region.bytes());
    std::sort(spans.begin(), spans.end());
    for (std::size_t index = 1; index < spans.size(); ++index) {
      EXPECT_GE(spans[index].first - spans[index - 1].second, 256) << case_id(spec);
    }
    EXPECT_LT(spans.back().second, layout.total_bytes);
    EXPECT_EQ(layout.copy_bytes % 256, 0);
    EXPECT_EQ(layout.regions.at("x").offset % 256, spec.base_offset);
    EXPECT_EQ(layout.regions.at("x_scale").offset % 256, 0);
  }
}

TEST(Layout, EveryByteAmongTheOutputsIsAResultOrAFence) {
  for (const Case& spec : cases_with_linear()) {
    const Layout layout = layout_of(spec, 1);
    const int64_t extra_rows =
        spec.weight_granularity == Granularity::block ? round_up(spec.m, 4) - spec.m : 0;
    std::vector<Span> spans;
    for (const Fence& fence : result_fences(layout, {{"out", extra_rows}})) add_rows(fence.region, spans);
    for (const TensorSpec& tensor : layout.tensors) {
      Region region = layout.regions.at(tensor.name);
      if (tensor.name == "out") region.rows += extra_rows;
      if (tensor.is_written()) add_rows(region, spans);
    }
    std::sort(spans.begin(), spans.end());
    int64_t next = layout.input_bytes;
    for (const auto& [start, end] : spans) {
      ASSERT_EQ(start, next) << case_id(spec);
      next = end;
    }
    EXPECT_EQ(next, layout.copy_bytes);
  }
}

TEST(Layout, AChangedInputByteIsCountedFromTheNearestTensor) {
  const Layout layout = layout_of(gemm_case(4, 16, 64), 3);
  const int64_t w = layout.regions.at("w").offset;
  for (const int64_t offset : {-3, 70, 16 * 64 + 2}) {
    const Spot spot = layout.input_at(2 * layout.copy_bytes + w + offset);
    EXPECT_EQ(spot.tensor, "w");
    EXPECT_EQ(spot.offset, offset);
  }
  EXPECT_EQ(layout.input_at(layout.regions.at("x_wide").offset).tensor, "x_wide");
}

TEST(Layout, BlockScalesHaveTheirPaddingAndHugeSizesDoNotWrap) {
  const Layout layout = layout_of(gemm_case(5, 256, 128, Granularity::block), 1);
  EXPECT_EQ(layout.regions.at("w_scale").bytes(), 2 * 4 * 4);
  EXPECT_EQ(layout.regions.at("x_scale").bytes(), 8 * 4);
  constexpr int64_t kLargest = 2147483647;
  EXPECT_GT(layout_of(gemm_case(kLargest, kLargest, kLargest), 1).total_bytes, 0x1p64);
}

}  // namespace
}  // namespace fp8bench::test
