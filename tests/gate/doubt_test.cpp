// The gate on evidence that it must not trust: excuses past the cap, a disturbed GPU, another timing method.
#include <gtest/gtest.h>

#include "record/samples.hpp"
#include "report/gate/remeasure.hpp"

namespace fp8bench::test {
namespace {

Report without_cublaslt(Report report) {
  std::erase_if(report.rows, [](const Row& row) { return row.kernel == "cublaslt"; });
  return report;
}

Ruling ruling_on(const std::vector<Report>& baselines, const Report& current) {
  return compare_reports(baselines, current, {}).ruling;
}

TEST(Cap, AMachineFarSlowerOrFasterDecidesNothing) {
  for (const Report& usual : {gemm_report(), gemm_report({1})}) {
    for (const auto& [factor, ruling] :
         {std::pair(1.25, Ruling::passed), {1.27, Ruling::undecided}, {3, Ruling::undecided}}) {
      EXPECT_EQ(ruling_on({usual}, slowed(usual, factor)), ruling) << factor;
      EXPECT_EQ(ruling_on({slowed(usual, factor)}, usual), ruling) << factor;
    }
  }
  Report current = slowed(gemm_report(), 3);
  slow_down(current.rows[0], 1.1);
  const Comparison comparison = compare_reports({gemm_report()}, current, {});
  EXPECT_EQ(comparison.ruling, Ruling::undecided) << "such a machine is no ground for blame";
  EXPECT_TRUE(has(comparison.changes[0].reason, "past the cap of +26.0%"));
  EXPECT_EQ(comparison.mean->change, Change::undecided);
}

TEST(Cap, NeitherTheClockNorScatterExcusesADoubledTime) {
  const Report baseline = without_cublaslt(gemm_report());
  for (const bool by_clock : {true, false}) {
    Report current = baseline;
    slow_down(current.rows[0], 2);
    (by_clock ? *current.rows[0].sm_clock_mhz : current.rows[0].time_us->low) /= 2;
    EXPECT_EQ(ruling_on({baseline}, current), by_clock ? Ruling::failed : Ruling::undecided);
  }
}

TEST(Cap, OneSlowBaselineMakesNoSlowdownNoise) {
  const Report usual = without_cublaslt(gemm_report());
  EXPECT_EQ(ruling_on({usual, usual, slowed(usual, 3)}, slowed(usual, 2)), Ruling::undecided);
  EXPECT_EQ(ruling_on({usual, slowed(usual, 3)}, slowed(usual, 2)), Ruling::undecided);
  EXPECT_EQ(ruling_on({usual, usual, slowed(usual, 3)}, slowed(usual, 1.04)), Ruling::failed)
      << "by the mean";
  EXPECT_EQ(ruling_on({usual, usual, slowed(usual, 3)}, usual), Ruling::passed);
}

Report with_first_case_at(double factor) {
  Report report = gemm_report();
  slow_down(report.rows[0], factor);
  return report;
}

TEST(Doubt, OneStrayBaselineWidensNoNoise) {
  for (const double stray : {0.86, 1.14}) {
    const std::vector baselines{gemm_report(), with_first_case_at(stray), gemm_report()};
    EXPECT_EQ(ruling_on(baselines, gemm_report()), Ruling::passed) << stray;
    EXPECT_EQ(ruling_on(baselines, with_first_case_at(1.07)), Ruling::failed) << stray;
  }
  const std::vector two{gemm_report(), with_first_case_at(1.14)};
  EXPECT_EQ(ruling_on(two, gemm_report()), Ruling::passed);
  EXPECT_EQ(compare_reports(two, with_first_case_at(1.07), {}).changes[0].change, Change::undecided);
  EXPECT_EQ(ruling_on(two, with_first_case_at(1.11)), Ruling::undecided);
  EXPECT_EQ(ruling_on(two, with_first_case_at(1.21)), Ruling::failed);
}

TEST(Doubt, NeitherNoiseNorScatterPassesTwiceTheLimit) {
  const std::vector noisy{with_first_case_at(0.9), gemm_report(), with_first_case_at(1.1)};
  for (const auto& [factor, ruling] : {std::pair(1.09, Ruling::passed), {1.1, Ruling::undecided}}) {
    Report current = with_first_case_at(factor);
    EXPECT_EQ(ruling_on(noisy, current), ruling) << factor;
    current.rows[0].time_us->low /= 1.2;
    EXPECT_EQ(ruling_on({gemm_report()}, current), ruling) << factor;
  }
}

TEST(Disturbed, ACaseGetsNoSpeedVerdictButARealFailureCounts) {
  Report current = gemm_report();
  disturb_case(current, 0);
  const Comparison comparison = compare_reports({gemm_report()}, current, {.force = true});
  EXPECT_EQ(comparison.ruling, Ruling::undecided);
  EXPECT_EQ(comparison.changes[0].change, Change::undecided);
  EXPECT_FALSE(comparison.changes[0].time_ratio);
  EXPECT_EQ(comparison.mean->rows, 9);
  EXPECT_EQ(suspects(comparison), std::vector{current.rows[0].id});

  Report slower = current;
  slow_down(slower.rows[2], 1.2);
  EXPECT_EQ(ruling_on({gemm_report()}, slower), Ruling::failed);
  *current.rows[0].verdict.accuracy->kernel_error *= 2;
  EXPECT_EQ(ruling_on({gemm_report()}, current), Ruling::failed);
}

TEST(Disturbed, ABaselinesTimeIsLeftOutAndSaidToBe) {
  Report disturbed = gemm_report();
  disturb_case(disturbed, 0);
  Report current = gemm_report();
  const Comparison comparison = compare_reports({disturbed}, current, {});
  EXPECT_EQ(comparison.ruling, Ruling::undecided);
  EXPECT_TRUE(has(comparison.changes[0].reason, "the baseline was disturbed"));
  EXPECT_TRUE(has(comparison.notes.at(0), "disturbed times are left out"));
  EXPECT_EQ(ruling_on({disturbed, gemm_report()}, current), Ruling::passed);
  slow_down(current.rows[0], 1.1);
  EXPECT_EQ(ruling_on({disturbed, gemm_report()}, current), Ruling::failed);
}

TEST(Disturbed, MeasuringAgainReplacesOnlyWithASoundTime) {
  Report disturbed = gemm_report({1});
  disturb_case(disturbed, 0);
  Report report = disturbed;
  replace_measurements(report, gemm_report({1}).rows);
  EXPECT_FALSE(report.disturbed());
  replace_measurements(report, disturbed.rows);
  EXPECT_EQ(report.rows[0].time_us->median, 11);
  EXPECT_TRUE(has(report.rows[0].verdict.notes.back(), "the earlier time stands"));
  disturbed.rows[0].verdict.status = Status::fail;
  replace_measurements(report, disturbed.rows);
  EXPECT_EQ(report.rows[0].verdict.status, Status::fail);
}

// cuBLASLt's rows have `variant`.
Report timed_with(bool search_and_steady, const std::string& variant) {
  Report report = gemm_report();
  report.timing->cublaslt_search = report.timing->steady = search_and_steady;
  for (std::size_t row = 1; row < report.rows.size(); row += 2) report.rows[row].variant = variant;
  return report;
}

TEST(OtherMethod, CublasLtCountsOnlyWithTheSameAlgorithm) {
  for (const auto& [variant, same] : {std::pair("algo66_tile2", true),
                                      {"algo66_tile2_reduction1", true},
                                      {"algo66_tile2_inner3", true},
                                      {"algo66_tile20", false},
                                      {"algo66_tile2_split2", false}}) {
    SCOPED_TRACE(variant);
    Report baseline = timed_with(false, "algo66_tile2");
    Report current = slowed(timed_with(true, variant), 1.1);
    EXPECT_EQ(ruling_on({baseline}, current), same ? Ruling::passed : Ruling::failed) << "as a control";

    for (Report* report : {&baseline, &current})
      std::erase_if(report->rows, [](const Row& row) { return row.kernel == "fp8bench"; });
    EXPECT_EQ(ruling_on({baseline}, current), same ? Ruling::failed : Ruling::passed)
        << "as the sole contender";
    baseline.timing = current.timing;
    EXPECT_EQ(ruling_on({baseline}, current), Ruling::failed);
  }
}

TEST(OtherMethod, OnePhaseOfTheClockAgainstWholeSwingsFailsOnlyPastTheCap) {
  for (const auto& [factor, change, ruling] : {std::tuple(1.04, Change::same, Ruling::passed),
                                               {1.08, Change::undecided, Ruling::passed},
                                               {1.2, Change::undecided, Ruling::undecided},
                                               {1.3, Change::slower, Ruling::failed}}) {
    Report current = slowed(timed_with(true, "searched"), factor);
    for (Row& row : current.rows) row.steady = true;
    const Comparison comparison = compare_reports({timed_with(false, "usual")}, current, {});
    EXPECT_EQ(comparison.changes[0].change, change) << factor;
    EXPECT_EQ(comparison.ruling, ruling) << factor;
  }
}

TEST(Roles, TheGateFindsTheControlByItsRoleAndNotItsName) {
  Report baseline = gemm_report();
  for (Row& row : baseline.rows) row.kernel = row.control ? "theirs" : "mine";
  EXPECT_EQ(compare_reports({baseline}, slowed(baseline, 1.15), {}).ruling, Ruling::passed);
  for (Row& row : baseline.rows) row.control = false;
  EXPECT_EQ(compare_reports({baseline}, slowed(baseline, 1.15), {}).ruling, Ruling::failed);
}

}  // namespace
}  // namespace fp8bench::test
