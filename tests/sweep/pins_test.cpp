#include "bench/sweep/pins.hpp"

#include <gtest/gtest.h>

#include "support/program.hpp"

namespace fp8bench {
namespace {

Report measured(const TimingMethod& timing, const std::string& variant) {
  Report report{.tool = {.cublaslt = "13.1.0"}, .device = {.name = "H100"}, .timing = timing};
  report.rows.push_back({.id = "a", .kernel = "cublaslt", .variant = variant, .time_us = TimeUs{1, 1, 1}});
  return report;
}

constexpr TimingMethod kUnsearched{.cublaslt_search = false, .steady = false};

TEST(Pins, ARunTakesItsBaselinesMethodUnlessToldOtherwise) {
  Plan plan = parse_plan(R"({"m": 1, "n": 16, "k": 16})");
  EXPECT_EQ(adopt_timing(plan, {measured({}, "")}), "");
  EXPECT_PRED2(test::contains, adopt_timing(plan, {Report{}, measured(kUnsearched, "")}), "steady is false");
  EXPECT_EQ(plan.timing, kUnsearched);

  plan = parse_plan(R"({"m": 1, "n": 16, "k": 16, "timing": {"steady": true}})");
  adopt_timing(plan, {measured(kUnsearched, "")});
  EXPECT_EQ(plan.timing, TimingMethod{.cublaslt_search = false});
}

TEST(Pins, OnlyAnUndisturbedRowOfTheSameMethodAndLibrarySetsOne) {
  const Report current = measured({}, "");
  Report disturbed = measured({}, "disturbed");
  disturbed.rows[0].disturbed = true;
  Report older = measured({}, "older");
  older.tool.cublaslt = "13.0.0";
  older.rows[0].steady = true;
  const auto found = pins_in(
      {disturbed, measured(kUnsearched, "unsearched"), older, measured({}, "first"), measured({}, "second")},
      current);
  EXPECT_EQ(found.at("a").variants.at("cublaslt"), "first");
  EXPECT_EQ(found.at("a").steady, true);
  EXPECT_FALSE(pins_in({measured(kUnsearched, "")}, current).at("a").steady.has_value());
}

}  // namespace
}  // namespace fp8bench
