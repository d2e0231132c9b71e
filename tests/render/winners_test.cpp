// Races among a plug-in's variants.
#include "record/samples.hpp"
#include "report/record/groups.hpp"
#include "report/record/json.hpp"
#include "report/record/ruling.hpp"

namespace fp8bench::test {
namespace {

// `a` wins at M = 1 and `b` at M = 2. `c` would win both, but is wrong in one and disturbed in the other.
Report race_of_variants() {
  Report report = gemm_report({1, 2});
  for (const int m : {1, 2}) {
    for (const auto& [name, time_us] : {std::pair{"a", 10 * m}, {"b", 15}, {"c", 1}}) {
      Row& row = report.rows.emplace_back(gemm_row(m, std::string("plugin:mine:") + name, time_us));
      row.variant_value = {R"({"tile": [16, {"stages": 3}]})"};
    }
    if (m == 1) report.rows.back().verdict.status = Status::fail;
  }
  report.rows.back().disturbed = true;
  report.rows.push_back(gemm_row(1, "plugin:other:a", 99));
  report.rows.push_back(gemm_row(1, "plugin:plain", 5));
  mark_winners(report.rows);
  return report;
}

TEST(Winners, AreEachPluginsFastestSoundVariantsAndAreSaved) {
  const Report saved = report_from_json(report_to_json(race_of_variants()), "saved");
  std::vector<std::pair<int64_t, std::string>> winners;
  for (const Row* row : rows_where(saved, &Row::winner))
    winners.emplace_back(whole_field(*row, "m"), row->kernel);
  EXPECT_EQ(winners, (decltype(winners){{1, "plugin:mine:a"}, {2, "plugin:mine:b"}, {1, "plugin:other:a"}}));
  EXPECT_EQ(saved.rows[4].variant_value.text, R"({"tile": [16, {"stages": 3}]})");
}

TEST(Winners, AreAllThatTheSummariesShow) {
  const Report report = race_of_variants();
  const std::string table = render_terminal(present(report).document(OutputFormat::terminal), false);
  const std::size_t speedups = table.find("Speedup over"), winners = table.find("fastest variant");
  ASSERT_LT(speedups, winners);
  const std::string summaries = table.substr(speedups, table.find("Failures") - speedups);
  for (const char* shown : {"plugin:mine (winners)", "plugin:mine:a", "plugin:mine:b"})
    EXPECT_NE(summaries.find(shown), std::string::npos) << shown;
  EXPECT_GT(table.find("plugin:mine:", speedups), winners);
  EXPECT_EQ(summaries.find("plugin:mine:c"), std::string::npos);
}

TEST(Winners, AVariantMayDeclineEveryCaseIfAnotherRuns) {
  Report report = gemm_report({1});
  for (const char* kernel : {"plugin:mine:a", "plugin:mine:b"}) report.rows.push_back(gemm_row(1, kernel, 5));
  set_status(report.rows[2], Status::skip, "declined");
  EXPECT_EQ(rule_on_run(report, false).ruling, Ruling::passed);
  set_status(report.rows[3], Status::skip, "declined");
  EXPECT_EQ(rule_on_run(report, false).reason, "plugin:mine ran no case, so nothing is known of it");
}

}  // namespace
}  // namespace fp8bench::test
