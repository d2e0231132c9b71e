// What is settled before a case runs: who takes part, and where its operands lie.
#include <gtest/gtest.h>

#include <algorithm>

#include "config/describe.hpp"
#include "core/errors.hpp"
#include "edge_cases.hpp"
#include "bench/layout.hpp"
#include "contenders/lineup.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using Names = std::vector<std::string>;

std::vector<Seat> seats_for(Case spec, const Names& kernels) {
  spec.kernels = kernels;
  return line_up(spec, {}, {});
}

Names rows_for(Case spec, const Names& kernels, const std::vector<Contender>& plugins = {}) {
  spec.kernels = kernels;
  return row_kernels(spec, {}, plugins);
}

const Case kGemm = gemm_case(16, 256, 2048);
const Case kQuantize = quantizer_case("quantize", 16, 256, Granularity::row);

TEST(Lineup, OnePinKeepsThePlainNameAndMoreDoNot) {
  const std::vector<Seat> all = seats_for(kGemm, {"fp8bench:*"});
  ASSERT_GT(all.size(), 1U);
  const std::string pin = all.back().kernel;
  EXPECT_EQ(pin, "fp8bench:" + all.back().gemm.name);
  EXPECT_EQ(seats_for(kGemm, {"fp8bench"})[0].gemm.name, all[0].gemm.name);
  EXPECT_EQ(seats_for(kGemm, {pin})[0].gemm.name, all.back().gemm.name);
  EXPECT_EQ(rows_for(kGemm, {pin, "cublaslt"}), (Names{"fp8bench", "cublaslt"}));
  EXPECT_EQ(rows_for(kGemm, {"fp8bench", pin}), (Names{"fp8bench", pin}));
  EXPECT_EQ(rows_for(kGemm, {all[0].kernel, pin}), (Names{all[0].kernel, pin}));
  EXPECT_EQ(rows_for(kGemm, {pin, "fp8bench:*"}).size(), all.size());
}

TEST(Lineup, EachOpHasItsOwnContenders) {
  EXPECT_EQ(rows_for(kQuantize, {"fp8bench", "cublaslt", "cublaslt-bf16"}), Names{"fp8bench"});
  EXPECT_EQ(rows_for(kGemm, {"cublaslt-control"}), (Names{"cublaslt-control", "cublaslt"}));
  Case compared = kGemm;
  compared.tolerance = Tolerance{.relative = 0, .against = Against::cublaslt};
  EXPECT_EQ(rows_for(compared, {"fp8bench"}), (Names{"fp8bench", "cublaslt"}));

  const std::vector<Contender> plugins = {
      {.kernel = "plugin:q",
       .quantize = [](const QuantizeProblem&, const LaunchOptions&) { return QuantizeEntry{}; }}};
  Case linear = kGemm;
  linear.op = "linear";
  EXPECT_EQ(rows_for(kGemm, {"fp8bench"}, plugins), Names{"fp8bench"});
  EXPECT_EQ(rows_for(kQuantize, {"cublaslt"}, plugins), Names{"plugin:q"});
  const Seat chained = line_up(linear, {}, plugins).back();
  EXPECT_EQ(chained.kernel, "plugin:q");
  EXPECT_EQ(chained.gemm.name, seats_for(kGemm, {"fp8bench"})[0].gemm.name);
}

TEST(Lineup, WhatCannotRunKeepsASeatWithTheReason) {
  const std::string hopper_pin = seats_for(kGemm, {"fp8bench:*"})[0].kernel;
  for (const std::string& pin : {hopper_pin, hopper_pin + "*"}) {
    const std::vector<Seat> seats = seats_for(gemm_case(16, 256, 17), {pin});
    ASSERT_EQ(seats.size(), 1U);
    EXPECT_NE(seats[0].refusal, "");
  }
  EXPECT_TRUE(contains(seats_for(kQuantize, {hopper_pin})[0].refusal, "no variant of quantize"));
  EXPECT_TRUE(contains(seats_for(kQuantize, {"cublaslt"})[0].refusal, "can quantize"));

  Case elsewhere = kGemm;
  elsewhere.target_sm = {89, 100};
  for (const Seat& seat : line_up(elsewhere, {}, {})) {
    EXPECT_EQ(seat.refusal, "the case is for sm_89 or sm_100, and this GPU is sm_90");
  }
  elsewhere.target_sm.push_back(90);
  EXPECT_EQ(line_up(elsewhere, {}, {})[0].refusal, "");
}

TEST(Lineup, ANameThatMatchesNothingIsRefused) {
  const std::string pin = "fp8bench:" + own_kernels().back().variants.front();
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
      for (const Seat& seat : line_up(spec, {}, {})) {
        EXPECT_EQ(seat.refusal, "") << case_id(spec);
        covered.push_back(variant_key(spec.op, seat.kernel));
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
    const Layout layout = plan_layout(spec, 3, true);
    std::vector<Span> spans = {
        {0, 0}, {layout.input_bytes, layout.input_bytes}, {layout.copy_bytes, 3 * layout.copy_bytes}};
    for (std::size_t part = 0; part < kPartCount; ++part) {
      const Region& region = layout.regions[part];
      if (layout.areas[part] != Area::absent)
        spans.emplace_back(region.offset, region.offset + region.bytes());
    }
    std::sort(spans.begin(), spans.end());
    for (std::size_t index = 1; index < spans.size(); ++index) {
      EXPECT_GE(spans[index].first - spans[index - 1].second, 256) << case_id(spec);
    }
    EXPECT_LT(spans.back().second, layout.total_bytes);
    EXPECT_EQ(layout.copy_bytes % 256, 0);
    EXPECT_EQ(layout.region(Part::x_fp8).offset % 256, spec.base_offset);
    EXPECT_EQ(layout.region(Part::x_scales).offset % 256, 0);
  }
}

TEST(Layout, EveryByteAmongTheOutputsIsAResultOrAFence) {
  for (const Case& spec : cases_with_linear()) {
    const Layout layout = plan_layout(spec, 1, false);
    const int64_t extra_rows =
        spec.weight_granularity == Granularity::block ? round_up(spec.m, 4) - spec.m : 0;
    std::vector<Span> spans;
    for (const Fence& fence : output_fences(layout, extra_rows)) add_rows(fence.region, spans);
    for (const Part part : {Part::x_fp8, Part::x_scales, Part::out}) {
      Region region = layout.region(part);
      if (part == Part::out) region.rows += extra_rows;
      if (layout.area(part) == Area::outputs) add_rows(region, spans);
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

TEST(Layout, BlockScalesHaveTheirPaddingAndHugeSizesDoNotWrap) {
  const Layout layout = plan_layout(gemm_case(5, 256, 128, Granularity::block), 1, false);
  EXPECT_EQ(layout.region(Part::w_scales).bytes(), 2 * 4 * 4);
  EXPECT_EQ(layout.region(Part::x_scales).bytes(), 8 * 4);
  constexpr int64_t kLargest = 2147483647;
  EXPECT_GT(plan_layout(gemm_case(kLargest, kLargest, kLargest), 1, false).total_bytes, 0x1p64);
}

}  // namespace
}  // namespace fp8bench::test
