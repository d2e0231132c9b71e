// Two versions of a plug-in in one run.
#include "report/gate/race.hpp"

#include "record/samples.hpp"
#include "report/record/groups.hpp"

namespace fp8bench::test {
namespace {

// In each of two cases. The machine slows to half its speed during the race.
Report race_of_versions(double new_over_old) {
  Report report = gemm_report({1, 2});
  for (const int m : {1, 2}) {
    for (const auto& [kernel, factor] : {std::pair("plugin:old", 1.0), {"plugin:new", new_over_old}}) {
      Row& row = report.rows.emplace_back(gemm_row(m, kernel, 30));
      row.time_us = TimeUs{30, 20, 40, {20, 25, 30, 35, 40}};
      slow_down(row, factor);
    }
  }
  return report;
}

Comparison against_old(const Report& report, double limit = 0.05) {
  return judge_race(report, {.max_slowdown = limit, .versus = "plugin:old"});
}

TEST(TwoVersions, TheNewOneIsJudgedWhateverTheMachineDoes) {
  for (const auto& [factor, change] :
       {std::pair(1.1, Change::slower), {1.0, Change::same}, {0.9, Change::faster}}) {
    const Comparison comparison = against_old(race_of_versions(factor));
    EXPECT_EQ(comparison.ruling, change == Change::slower ? Ruling::failed : Ruling::passed);
    ASSERT_EQ(comparison.changes.size(), 2) << "nothing but the plug-in is judged";
    EXPECT_EQ(comparison.changes[0].kernel, "plugin:new");
    EXPECT_EQ(comparison.changes[0].change, change);
    EXPECT_NEAR(comparison.changes[0].time_ratio.value(), factor, 1e-12);
  }
  EXPECT_EQ(against_old(race_of_versions(1.1), 0.2).ruling, Ruling::passed);
}

TEST(TwoVersions, TheVerdictLeadsTheCommentWithItsInterval) {
  const Report report = race_of_versions(1.1);
  const std::string comment = render_file(present(report, against_old(report)), "r.md");
  EXPECT_TRUE(has(comment, "**Gate failed: a kernel is slower. Baseline: plugin:old, in the same run."));
  EXPECT_TRUE(has(comment, "| +10.0% | 30.00 | 33.00 | 95% interval +10.0% to +10.0% |"));
  EXPECT_FALSE(has(comment, "ceilings"));
}

TEST(TwoVersions, ALayerIsJudgedByItsTimeAlone) {
  Report report = race_of_versions(1);
  for (Row& row : report.rows) row.time_alone_us = row.time_us;
  slow_down(report.rows.back(), 2);
  EXPECT_EQ(against_old(report).ruling, Ruling::passed);
  slow_down(*report.rows.back().time_alone_us, 1.1);
  EXPECT_EQ(against_old(report).ruling, Ruling::failed);
}

TEST(TwoVersions, ALossOfAccuracyOrOfACaseFails) {
  Report report = race_of_versions(0.9);
  report.rows.back().verdict.accuracy->kernel_error = 0.003;
  EXPECT_EQ(against_old(report).changes.at(1).change, Change::less_accurate);
  set_status(report.rows.back(), Status::skip, "declined");
  EXPECT_EQ(against_old(report).reason, "a case is missing");
  set_status(report.rows.back(), Status::fail, "wrong");
  EXPECT_EQ(against_old(report).reason, "a result is wrong");
}

TEST(TwoVersions, NothingPassesWithoutEvidence) {
  Report disturbed = race_of_versions(1);
  for (Row& row : disturbed.rows) row.disturbed = true;
  Report incomplete = race_of_versions(1);
  incomplete.complete = false;
  Report without_old = race_of_versions(1);
  for (const int index : {4, 6}) set_status(without_old.rows[index], Status::skip, "declined");
  for (const Report& report : {disturbed, incomplete, without_old})
    EXPECT_EQ(judge_race(report, {.strict = true, .allow_declined = true, .versus = "plugin:old"}).ruling,
              Ruling::undecided);

  Report scattered = race_of_versions(1);
  scattered.rows.back().time_us->samples = {15, 20, 30, 45, 60};
  EXPECT_EQ(against_old(scattered).changes.at(1).change, Change::undecided);
}

TEST(TwoVersions, EachRacesWithItsFastestVariant) {
  Report report = gemm_report({1});
  for (const auto& [kernel, time_us] :
       {std::pair("plugin:old:a", 10), {"plugin:old:b", 50}, {"plugin:new:a", 40}, {"plugin:new:b", 12}})
    report.rows.push_back(gemm_row(1, kernel, time_us));
  mark_winners(report.rows);
  const Comparison comparison = against_old(report);
  ASSERT_EQ(comparison.changes.size(), 1);
  EXPECT_DOUBLE_EQ(comparison.changes[0].time_ratio.value(), 1.2);
  EXPECT_TRUE(has(comparison.changes[0].reason, "variant b, was a"));
}

TEST(TwoVersions, EveryOtherPluginIsJudged) {
  Report report = race_of_versions(1);
  for (const int m : {1, 2}) report.rows.push_back(gemm_row(m, "plugin:third", 60));
  EXPECT_EQ(count_changes(against_old(report), Change::same), 2);
  EXPECT_EQ(count_changes(against_old(report), Change::slower), 2);
}

}  // namespace
}  // namespace fp8bench::test
