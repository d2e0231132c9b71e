// Refitting the planner, on races from a made-up GPU whose constants the tests know.
#include "commands/refit/refit.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/os/files.hpp"
#include "commands/refit/constants.hpp"
#include "commands/refit/fit.hpp"
#include "kernels/gemm/cost_model.hpp"
#include "record/samples.hpp"
#include "report/record/json.hpp"
#include "report/record/statistics.hpp"
#include "support/paths.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

// The present constants pick the low-latency kernel too readily for it.
constexpr CostConstants kSlowStart{.swapped_start = 4};

// The first `count` variants in the present planner's order, timed as a GPU with `truth` would run them.
void add_race(Report& report, std::int64_t m, std::int64_t n, std::int64_t k, const CostConstants& truth,
              std::size_t count = 8) {
  const Product problem = product_of({.m = m, .n = n, .k = k});
  const auto offers = gemm_offers(problem, {});
  for (std::size_t index = 0; index < count; ++index) {
    const GemmVariant& variant = offers.at(index).variant;
    Row row = gemm_row(m, "fp8bench:" + variant.name, estimated_time_us(variant, problem, {}, truth));
    row.id = fmt::format("gemm/{}x{}x{}/tensor/bf16", m, n, k);
    row.fields[2].second = n;
    row.fields[3].second = k;
    row.fields.emplace_back("weight_granularity", "tensor");
    row.role = Row::Role::variant;
    row.variant = row.variant_alone = variant.name;
    row.time_alone_us = TimeUs{estimated_time_us(variant, problem, {}, truth) + 1};
    row.time_alone_us->low = row.time_alone_us->high = row.time_alone_us->median;
    report.rows.push_back(row);
  }
}

Report one_race(std::size_t count) {
  Report report = gemm_report({});
  add_race(report, 16, 2048, 4096, {}, count);
  return report;
}

Report many_races(const CostConstants& truth) {
  Report report = gemm_report({});
  for (const std::int64_t n : {1024, 2048, 3072}) {
    for (const std::int64_t k : {4096, 8192}) add_race(report, 16, n, k, truth, 24);
  }
  return report;
}

double mean_pick(const std::vector<Race>& races, const CostConstants& constants) {
  std::vector<double> picks;
  picks.reserve(races.size());
  for (const Race& race : races) picks.push_back(pick_over_best(race, constants));
  return geometric_mean(picks);
}

std::string shipped_header() { return read_file(source_path("kernels/gemm/cost_constants.hpp"), 1 << 20); }

TEST(Races, AreOneForEachWayOfLaunchingWithTheFastestFirst) {
  Report report = one_race(3);
  report.rows[2].time_alone_us->median = 0.5;
  const FoundRaces found = races_in(report);
  ASSERT_EQ(found.races.size(), 2U);
  EXPECT_TRUE(found.notes.empty());
  const Race &alone = found.races[0], &chained = found.races[1];
  EXPECT_FALSE(alone.dependent_launch);
  EXPECT_EQ(alone.entries.front().variant.name, report.rows[2].variant);
  EXPECT_GT(pick_over_best(alone, {}), 2);
  EXPECT_TRUE(chained.dependent_launch);
  EXPECT_EQ(chained.entries.front().variant.name, report.rows[0].variant);
  EXPECT_EQ(pick_over_best(chained, {}), 1);
}

TEST(Races, AreAloneWhereDependentLaunchWasOff) {
  Report report = one_race(3);
  report.timing->dependent_launch = false;
  const FoundRaces found = races_in(report);
  ASSERT_EQ(found.races.size(), 1U);
  EXPECT_FALSE(found.races.front().dependent_launch);
}

TEST(Races, KnowTheCardsBandwidth) {
  Report report = one_race(2);
  report.device.ceilings->memory_gbps = 4560;
  EXPECT_NEAR(races_in(report).races.front().device.peak_memory_gbps, 4800, 1);
}

TEST(Races, CountEachRowThatTheyLeaveOut) {
  Report report = one_race(6);
  set_status(report.rows[0], Status::fail, "wrong");
  report.rows[1].disturbed = true;
  report.rows[2].cache_resident = true;
  report.rows[3].variant = "retired-64x64";
  add_race(report, 32, 2048, 4096, {}, 1);
  const FoundRaces found = races_in(report);
  ASSERT_EQ(found.races.size(), 2U);
  EXPECT_EQ(found.races.front().entries.size(), 2U);
  ASSERT_EQ(found.notes.size(), 5U);
  for (const std::string& note : found.notes) EXPECT_TRUE(has(note, "left out 1 row "));
}

TEST(Races, RefuseAReportThatTheModelDoesNotDescribe) {
  const auto with = [](const std::function<void(Report&)>& change) {
    return [=] {
      Report report = one_race(2);
      change(report);
      races_in(report);
    };
  };
  EXPECT_TRUE(refused(with([](Report& report) { report.device.sm = 89; }), "Hopper"));
  EXPECT_TRUE(refused(with([](Report& report) { report.device.ceilings.reset(); }), "bandwidth"));
  EXPECT_TRUE(refused(with([](Report& report) { report.timing->cache = CacheState::warm; }), "cold cache"));
  EXPECT_TRUE(refused(with([](Report& report) { report.rows[0].fields[4].second = "fp64"; }), "dtype"));
  EXPECT_TRUE(refused([] { races_in(gemm_report()); }, "--kernels 'fp8bench:*'"));
}

TEST(Fit, LearnsWhatTheStartGetsWrongAndLeavesTheRest) {
  const std::vector<Race> races = races_in(many_races(kSlowStart)).races;
  const CostConstants fitted = fit_constants(races, {});
  EXPECT_GT(mean_pick(races, {}), 1.05);
  EXPECT_LT(mean_pick(races, fitted), 1.01);
  EXPECT_GT(fitted.swapped_start, 2 * CostConstants{}.swapped_start);
  EXPECT_EQ(fitted.pingpong_change, CostConstants{}.pingpong_change);  // `precise` has no such variant
  EXPECT_LT(geometric_mean(held_out_picks(races, {})), 1.02);
}

TEST(Fit, JudgesAShapeWithoutHavingSeenIt) {
  Report report = gemm_report({});
  add_race(report, 16, 3072, 4096, kSlowStart, 24);
  const std::vector<Race> odd_one = races_in(report).races;
  EXPECT_TRUE(refused([&] { held_out_picks(odd_one, {}); }, "the same N and K"));
  EXPECT_EQ(pick_over_best(odd_one.front(), fit_constants(odd_one, {})), 1);
  add_race(report, 16, 2048, 8192, {}, 24);
  EXPECT_GT(held_out_picks(races_in(report).races, {}).front(), 1.05);
}

TEST(ConstantsHeader, ChangesInItsValuesAlone) {
  const std::string header = shipped_header();
  EXPECT_EQ(with_constants(header, {}), header);
  const std::string changed = with_constants(header, kSlowStart);
  EXPECT_TRUE(has(changed, "\n  double swapped_start = 4;\n"));
  EXPECT_EQ(with_constants(changed, {}), header);
}

TEST(Refit, RewritesTheHeaderAndShowsBothPlanners) {
  const ScratchDirectory scratch;
  Report report = many_races(kSlowStart);
  report.rows.back().disturbed = true;
  const std::string text =
      render_terminal(refit_planner(scratch.write("constants.hpp", shipped_header()),
                                    {scratch.write("race.json", report_to_json(report))}),
                      false);
  for (const char* part :
       {"present", "refitted", "held out", "alone", "chained", "race.json: left out 1 row"})
    EXPECT_TRUE(has(text, part));
  EXPECT_EQ(scratch.read("constants.hpp"),
            with_constants(shipped_header(), fit_constants(races_in(report).races, {})));
}

TEST(Refit, WritesNothingAfterBadInput) {
  const ScratchDirectory scratch;
  const std::string header = scratch.write("constants.hpp", shipped_header());
  const std::string race = scratch.write("race.json", report_to_json(many_races(kSlowStart)));
  const std::string plain = scratch.write("plain.json", report_to_json(gemm_report()));
  EXPECT_TRUE(refused([&] { refit_planner(header, {race, plain}); }, "plain.json: it holds no race"));
  EXPECT_EQ(scratch.read("constants.hpp"), shipped_header());
  EXPECT_TRUE(refused([&] { refit_planner(plain, {race}); }, "plain.json: it has 0 lines"));
  EXPECT_EQ(scratch.read("plain.json"), report_to_json(gemm_report()));
}

}  // namespace
}  // namespace fp8bench::test
