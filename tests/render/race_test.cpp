// Who won a run, and what its speedups are against.
#include <nlohmann/json.hpp>

#include "base/core/errors.hpp"
#include "record/samples.hpp"
#include "report/record/json.hpp"
#include "report/record/speedups.hpp"
#include "report/record/standings.hpp"
#include "report/render/forward_pass.hpp"
#include "report/render/speed_summaries.hpp"

namespace fp8bench::test {
namespace {

// Alone, ours and cuBLASLt take 25 microseconds, and the plug-in 22. Chained, ours takes 20.
Report three_rivals() {
  Report report = with_alone_times(gemm_report({10}));
  report.rows.push_back(gemm_row(10, "plugin:mine", 22));
  return report;
}

std::vector<std::string> speedups_in(const Report& report) {
  const Speedups speedups(report);
  std::vector<std::string> found;
  for (const Row& row : report.rows) {
    const std::optional<MedianEstimate> speedup = speedups.alone(row);
    found.push_back(speedup ? doc::number(speedup->median, 2).text : "none");
  }
  return found;
}

using Figures = std::vector<std::string>;

TEST(Race, IsWonByTheTimeAloneInEveryFormat) {
  const Report report = three_rivals();
  for (const std::string& text : {terminal_text(present(report)), render_file(present(report), "r.md"),
                                  render_file(present(report), "r.html")})
    EXPECT_TRUE(
        has(text, "plugin:mine wins: it is 1.136× as fast as fp8bench (95% interval 1.132 to 1.141)."));
  const auto standings = nlohmann::json::parse(report_to_json(report)).at("standings");
  EXPECT_EQ(standings.at("leader"), "plugin:mine");
  EXPECT_EQ(standings.at("decided"), true);
  EXPECT_EQ(standings.at("leads").size(), 2);
}

TEST(Race, APluginsPlainLaunchStandsUnderAlone) {
  const Report report = three_rivals();
  const std::string text = render_file(present(report), "r.md");
  EXPECT_TRUE(has(text, "| µs alone | speedup | TFLOPS | GB/s | µs chained |"));
  EXPECT_TRUE(has(text, "| 25.00 | 1.00 | 13.4 | 676 | 20.00 |"));
  EXPECT_TRUE(has(text, "| 22.00 | 1.14 | 15.3 | 768 |  |"));
  EXPECT_EQ(report_from_json(report_to_json(report), "saved").rows[0].tflops, report.rows[0].tflops);
}

TEST(Race, ALeadWithinTheNoiseWinsNothing) {
  Report report = gemm_report({10});
  report.rows[1].time_us = TimeUs{20.1, 20.09, 20.11};
  EXPECT_TRUE(has(terminal_text(present(report)), "No clear winner: fp8bench is 1.005×"));
  report.rows[1].time_us = TimeUs{22, 19, 25};
  EXPECT_FALSE(standings_of(report).is_decided());
}

TEST(Race, PairedSamplesCancelADriftingMachine) {
  const MedianEstimate speedup = speedup_over({22, 11, 44, {11, 22, 44}}, {20, 10, 40, {10, 20, 40}});
  EXPECT_DOUBLE_EQ(speedup.low, 1.1);
  EXPECT_DOUBLE_EQ(speedup.high, 1.1);
}

TEST(Race, ContendersMeetOnlyOnTheCasesThatTheyShare) {
  Report report = gemm_report({10, 1000});
  report.rows.push_back(gemm_row(10, "plugin:small", 21));  // its mean time is the least
  const Standings standings = standings_of(report);
  EXPECT_EQ(standings.leader, "fp8bench");
  EXPECT_EQ(standings.leads.at(0).rival, "plugin:small");
  EXPECT_EQ(standings.leads.at(0).cases, 1);
  EXPECT_EQ(standings.leads.at(1).ahead, 2);
}

TEST(Race, NeitherAWrongKernelNorALoneOneWins) {
  Report report = gemm_report({10});
  report.rows[0].verdict.status = Status::fail;
  EXPECT_TRUE(standings_summary(report).empty());
  EXPECT_EQ(speedups_in(report), (Figures{"none", "none"}));
}

TEST(Versus, IsTheBaselineOrElseTheFastestUnlessOneIsNamed) {
  Report report = three_rivals();
  EXPECT_EQ(speedups_in(report), (Figures{"1.00", "1.00", "1.14"}));
  report.versus = "plugin:mine";
  EXPECT_EQ(speedups_in(report), (Figures{"0.88", "0.88", "1.00"}));
  EXPECT_TRUE(has(terminal_text(present(report)), "Speedup over plugin:mine"));
  const auto ours = nlohmann::json::parse(report_to_json(report)).at("results").at(0);
  EXPECT_EQ(ours.at("speedup"), 1.25) << "which stays over the baseline";
  EXPECT_EQ(ours.at("versus").at("speedup"), 0.88);

  report.versus.clear();
  report.rows.erase(report.rows.begin() + 1);
  EXPECT_EQ(speedups_in(report), (Figures{"0.88", "1.00"}));
  EXPECT_TRUE(has(terminal_text(present(report)), "Speedup over the fastest"));
}

TEST(Versus, ACaseThatLacksTheNamedContenderHasNoSpeedup) {
  Report report = gemm_report({10, 20});
  report.rows.push_back(gemm_row(20, "plugin:mine", 60));
  report.versus = "plugin:mine";
  EXPECT_EQ(speedups_in(report), (Figures{"none", "none", "2.00", "1.60", "1.00"}));
}

TEST(Versus, CasesWithAndWithoutABaselineAreNotAveragedTogether) {
  Report report = gemm_report({10, 20});
  report.rows[3] = gemm_row(20, "plugin:mine", 15);
  const std::vector<std::string> rows = table_rows(speedup_summary(report));
  EXPECT_TRUE(has(rows.at(0), "over cuBLASLt|fp8bench|1|1.25|"));
  EXPECT_TRUE(has(rows.at(1), "over the fastest|fp8bench|1|0.50|"));
}

TEST(Versus, HoldsForTheSumsOfAForwardPass) {
  Report report = three_rivals();
  for (Row& row : report.rows)
    row.fields.insert(row.fields.end(), {{"model", "m"}, {"layer", "qkv"}, {"layer_count", 10}});
  report.versus = "plugin:mine";
  EXPECT_TRUE(has(table_rows(forward_pass_summary(report)).at(0), "|fp8bench|10|0.250|0.88|0.200|"));
}

TEST(Versus, TakesAPluginWithoutItsPrefixOrItsVariant) {
  const std::vector<std::string> kernels{"fp8bench", "plugin:mine:a", "plugin:mine:b"};
  EXPECT_EQ(versus_named("mine", kernels), "plugin:mine");
  EXPECT_EQ(versus_named("plugin:mine:b", kernels), "plugin:mine:b");
  EXPECT_THROW(versus_named("cublaslt", kernels), InputError);
}

TEST(ExpertLoop, IsInNoSpeedupRaceOrChart) {
  Report report = three_rivals();
  report.rows[1].variant = "dispatch+per-expert+combine";
  slow_down(report.rows[1], 6);
  report.rows[0].speedup = report.rows[0].speedup_alone = 6.03;
  EXPECT_EQ(speedups_in(report), (Figures{"0.88", "none", "1.00"}));
  EXPECT_EQ(standings_of(report).leads.size(), 1);
  for (const char* path : {"r.md", "r.html", "r.xml", "speedup.svg", "times.svg"}) {
    for (const char* speedup : {" 6.0", ">6.0", " 6.8", ">6.8"})
      EXPECT_FALSE(has(render_file(present(report), path), speedup)) << path;
  }
  report.versus = "cublaslt";
  EXPECT_TRUE(has(terminal_text(present(report)), "No time can be held against cublaslt"));
}

TEST(Page, NamesItsCommandVariantsAndVersionsAndDefinesEachTermOnce) {
  Report report = with_alone_times(gemm_report());
  report.command = "fp8bench run decode --plugin mine.py";
  report.tool.pytorch = "2.11.0+cu130";
  report.tool.triton = "3.6.0";
  const Report saved = report_from_json(report_to_json(report), "saved");
  const std::string page = render_file(present(saved), "r.html");
  for (const char* fact : {"<pre>fp8bench run decode --plugin mine.py</pre>",
                           "PyTorch 2.11.0+cu130; Triton 3.6.0", "plain; chained: usual"})
    EXPECT_TRUE(has(page, fact));
  for (const char* definition : {"Alone, a kernel", "A speedup is", "The match says"}) {
    EXPECT_TRUE(has(page, definition));
    EXPECT_EQ(page.find(definition), page.rfind(definition)) << definition;
  }
}

TEST(Page, SaysWhereOursHasOnlyAChainedTime) {
  const Report chained_only = gemm_report({1, 2});
  EXPECT_TRUE(has(terminal_text(present(chained_only)), "Only the chained time was measured for 2 results"));
  const Report both = with_alone_times(chained_only);
  EXPECT_FALSE(has(terminal_text(present(both)), "Only the chained"));
}

}  // namespace
}  // namespace fp8bench::test
