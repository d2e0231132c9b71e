// Statistics, JSON, merging, and the ruling on a run.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "base/core/errors.hpp"
#include "record/samples.hpp"
#include "report/gate/json.hpp"
#include "report/record/json.hpp"
#include "report/record/json_fields.hpp"
#include "report/record/merge.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench::test {
namespace {

template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Statistics, IntervalsHaveTheRanksOfTheBinomialTables) {
  for (const auto& [count, low_rank] :
       {std::pair(1, 1), {6, 1}, {8, 1}, {9, 2}, {20, 6}, {100, 40}, {2000, 956}}) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 1);
    const MedianEstimate estimate = estimate_median(values);
    EXPECT_EQ(estimate.median, (count + 1) / 2.0);
    EXPECT_EQ(median(values), estimate.median);
    EXPECT_EQ(estimate.low, low_rank) << count;
    EXPECT_EQ(estimate.high, count + 1 - low_rank) << count;
  }
  EXPECT_EQ(estimate_median({}).median, 0);
}

TEST(Statistics, IntervalsCoverTheMedianOfASkewedDistribution) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> time;  // its median is 1
  int covered = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<double> samples(20);
    for (double& sample : samples) sample = time(random);
    const MedianEstimate estimate = estimate_median(samples);
    covered += estimate.low <= 1 && 1 <= estimate.high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 959, 20);
}

TEST(Statistics, PairingCancelsDriftAndAnOutlier) {
  const std::vector<double> theirs{20, 24, 28, 32, 900, 7};
  const std::vector<double> ours{10, 12, 14, 16, 18};
  EXPECT_EQ(paired_ratio(theirs, ours).median, 2);
  EXPECT_DOUBLE_EQ(geometric_mean(std::vector{0.5, 8.0}), 2);
}

TEST(ReportJson, EveryFieldSurvives) {
  Report report = gemm_report({1});
  report.started = "2026-01-01T00:00:00Z";
  report.duration_s = 0.1;
  report.filters = {"gemm/*"};
  report.content_digests = {{"plugin:mine", "01"}};
  report.shard = Shard{2, 3};
  report.timing = TimingMethod{CacheState::warm, TimingMode::sustained, false, 7, 3};
  Row& row = report.rows[0];
  row.fields.insert(row.fields.end(),
                    {{"bias", true}, {"scale", 0.37}, {"shape", std::vector<std::int64_t>{4, 8}}});
  row.verdict = {Status::fail,
                 "\"a\"\\\n\x01é",
                 {"note"},
                 Accuracy{Match::none, "x", 1LL << 40, 2, 3, 0.1, 0.2, 0.3, 0.4, 0.5}};
  row.time_us->samples = {1.0 / 3, 1e-7};
  row.steps = {{"norm", 0.5}, {"GEMM + SwiGLU", 0}};
  row.speedup_low = 1.2;
  row.speedup_high = 1.3;
  row.roofline_share = 0.9;
  row.cache_resident = true;

  const std::string text = report_to_json(report);
  const Report back = report_from_json(text, "r.json");
  EXPECT_EQ(report_to_json(back), text);
  EXPECT_EQ(back.content_digests, report.content_digests);
  EXPECT_EQ(back.timing, report.timing);
  EXPECT_EQ(back.rows[0].fields, row.fields);
  EXPECT_EQ(back.rows[0].verdict.reason, row.verdict.reason);
  EXPECT_EQ(back.rows[0].time_us->samples, row.time_us->samples);
  EXPECT_TRUE(
      has(text,
          R"("checked": 1099511627776, "mismatches": 2, "non_finite": 3, "kernel_error": 0.1, )"
          R"("quantization_error": 0.2, "bound_width": 0.3, "flushed_share": 0.4, "saturated_share": 0.5})"));
  EXPECT_TRUE(has(
      text, R"("speedup_low": 1.2, "speedup_high": 1.3, "steps": [{"name": "norm", "time_us": 0.5}, )"
            R"({"name": "GEMM + SwiGLU", "time_us": 0.0}], "roofline_share": 0.9, "cache_resident": true})"));
  EXPECT_EQ(json_text(json_of(from_json_text<Row>(json_text(json_of(row))))), json_text(json_of(row)));
  EXPECT_FALSE(has(json_text(json_of(row)), "\n"));
}

TEST(ReportJson, AComparisonSurvivesAndItsDamageIsNamed) {
  Report current = with_alone_times(gemm_report());
  disturb_case(current, 2);
  slow_down(*current.rows[0].time_alone_us, 1.5);
  const Comparison comparison = compare_reports({with_alone_times(gemm_report())}, current, {.strict = true});
  std::string text = present(current, comparison).json();
  const std::optional<Comparison> saved = comparison_in({"r.json", text});
  const Report back = report_from_json(text, "r.json");
  ASSERT_TRUE(saved);
  EXPECT_EQ(present(back, *saved).json(), text);
  EXPECT_EQ(render_file(present(back, *saved), "r.html"),
            render_file(present(current, comparison), "r.html"));

  text.replace(text.find(R"("ruling": "failed")"), 18, R"("ruling": "fine")");
  EXPECT_TRUE(has(refusal_of([&] { comparison_in({"r.json", text}); }), "unknown value \"fine\""));
}

TEST(ReportJson, WhatJsonCannotHoldIsLeftOutOrReplaced) {
  Row row = gemm_row(1, "plugin:\xff", 10);
  row.tflops = INFINITY;
  row.verdict.accuracy->kernel_error = NAN;
  const Row back = from_json_text<Row>(json_text(json_of(row)));
  EXPECT_EQ(back.kernel, "plugin:\uFFFD");
  EXPECT_FALSE(back.tflops);
  EXPECT_FALSE(back.verdict.accuracy->kernel_error);
}

TEST(ReportJson, EachRowAndEachChangeHasOneLine) {
  const auto lines = [](const Report& report) {
    const std::string text = report_to_json(report, compare_reports({report}, report, {}));
    return std::count(text.begin(), text.end(), '\n');
  };
  Report longer = gemm_report({1, 2});
  longer.rows[0].verdict.reason = "a,\nb";
  EXPECT_EQ(lines(longer), lines(gemm_report({1})) + 4);
}

TEST(ReportJson, RolesAreInferredOnlyWhereTheyAreNotRecorded) {
  const auto role_of = [](const std::string& op, const std::string& kernel, const std::string& more = "") {
    const Row row = from_json_text<Row>(R"({"id": "a", "status": "pass", "case": {"op": ")" + op +
                                        R"("}, "kernel": ")" + kernel + '"' + more + "}");
    return std::string(name_of(row.role)) + (row.control ? ", control" : "");
  };
  EXPECT_EQ(role_of("gemm", "cublaslt"), "baseline, control");
  EXPECT_EQ(role_of("linear", "cublaslt"), "baseline");
  EXPECT_EQ(role_of("gemm", "cublaslt", R"(, "control": false)"), "baseline");
  EXPECT_EQ(role_of("linear", "other", R"(, "role": "baseline", "control": true)"), "baseline, control");
  for (const auto& [kernel, role] : {std::pair("fp8bench", "own"),
                                     {"fp8bench:wide", "variant"},
                                     {"cublaslt-heuristic", "untuned"},
                                     {"cublaslt-control", "repeat"},
                                     {"cublaslt-bf16", "unquantized"},
                                     {"plugin:mine", "plugin"},
                                     {"model", "model"},
                                     {"deepgemm", "external"}}) {
    EXPECT_EQ(role_of("gemm", kernel), role);
  }
}

TEST(ReportJson, KeysMayComeInAnyOrderAndBeUnknown) {
  const Report report = report_from_json(
      "\xEF\xBB\xBF"
      R"({"results": [{"status": "pass", "kernel": "k", "id": "a", "later": [{}], "time_us": {"median": 2}}],
          "later": {"schema": 9}, "kind": "run", "device": {"name": "cpu"}, "complete": false, "schema": 1})",
      "r.json");
  ASSERT_EQ(report.rows.size(), 1);
  EXPECT_EQ(report.rows[0].time_us->high, 2);
  EXPECT_FALSE(report.complete);
}

TEST(ReportJson, DamageIsNamed) {
  const std::string head = R"({"schema": 1, "kind": "run", "complete": true, "device": {"name": "cpu"})";
  const auto with_row = [&](const std::string& more) {
    return head + R"(, "results": [{"id": "a", "kernel": "k", "status": "pass"}, {"kernel": "k", )" + more +
           "}]}";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not valid JSON"},
      {"[1]", "not an fp8bench report"},
      {"7", "not an fp8bench report"},
      {R"({"m": 1})", "not an fp8bench report"},
      {R"({"results": [1], "kind": "run", "schema": 2})", "schema 2 is newer"},
      {R"({"schema": 1, "kind": "bringup"})", "a report of `run` or `check` is needed"},
      {head + "}", "\"results\" is missing"},
      {head + R"(, "results": {}})", "\"results\" must be a list"},
      {head + R"(, "results": [3]})", "results[0]"},
      {head + R"(, "results": [], "shard": {"index": 3, "count": 2}})", "\"shard\" must have an index"},
      {head + R"(, "results": [)" + std::string(100000, '['), "nested over 32 deep"},
      {with_row(R"("id": "b")"), "results[1]: \"status\" is missing"},
      {with_row(R"("id": "b", "status": "fine")"), "unknown value \"fine\""},
      {with_row(R"("id": "a", "status": "pass")"), "holds k on a twice"},
      {with_row(R"("id": "b", "status": "pass", "time_us": {"median": -1})"), "\"median\" must be a number"},
      {with_row(R"("id": "b", "status": "pass", "time_us": {})"), R"("median" is missing from "time_us")"},
      {with_row(R"("id": "b", "status": "pass", "time_us": {"median": 1, "samples": [null]})"),
       "\"samples\""},
      {with_row(R"("id": "b", "status": "pass", "time_us": {"median": 1e999})"), "not valid JSON"},
      {with_row(R"("id": "b", "status": "pass", "accuracy": {"checked": 1e30})"),
       "\"checked\" must be a whole"},
  };
  for (const auto& entry : cases) {
    const std::string refusal = refusal_of([&] { report_from_json(entry.first, "r.json"); });
    EXPECT_TRUE(has(refusal, entry.second));
    EXPECT_TRUE(refusal.starts_with("r.json: ")) << refusal;
  }
}

TEST(ReportJson, NoTruncationIsTakenForAReport) {
  const std::string text = report_to_json(gemm_report({1}));
  for (std::size_t size = 0; size + 1 < text.size(); size += 13) {
    EXPECT_THROW(report_from_json(text.substr(0, size), "r.json"), InputError) << size;
  }
}

NamedReport shard_of(const Report& whole, int index, int count) {
  Report shard = whole;
  shard.shard = Shard{index, count};
  shard.rows.clear();
  for (std::size_t row = 0; row < whole.rows.size(); ++row) {
    if (static_cast<int>(row / 2) % count + 1 == index) shard.rows.push_back(whole.rows[row]);
  }
  return {std::to_string(index) + ".json", shard};
}

TEST(Merge, ShardsInAnyOrderGiveTheWholeRun) {
  const Report whole = gemm_report();
  for (const int count : {1, 2, 3, 10, 12}) {
    std::vector<NamedReport> shards;
    for (int index = count; index >= 1; --index) shards.push_back(shard_of(whole, index, count));
    EXPECT_EQ(report_to_json(merge_reports(shards).report), report_to_json(whole)) << count;
  }
}

TEST(Merge, AMissingOrIncompleteShardLeavesItIncomplete) {
  const Report whole = gemm_report();
  const MergedReport merged = merge_reports({shard_of(whole, 2, 6), shard_of(whole, 3, 6)});
  EXPECT_FALSE(merged.report.complete);
  EXPECT_TRUE(has(merged.notes.at(0), "missing: 1, 4 to 6"));
  NamedReport stopped = shard_of(whole, 2, 2);
  stopped.report.complete = false;
  EXPECT_FALSE(merge_reports({shard_of(whole, 1, 2), stopped}).report.complete);
}

TEST(Merge, RefusesWhatIsNotOneSweep) {
  Report whole = gemm_report();
  whole.content_digests["plugin:mine"] = "01";
  const std::vector<std::pair<void (*)(Report&), std::string>> cases{
      {[](Report& report) { report.content_digests["plugin:mine"] = "02"; }, "contents of plugin:mine"},
      {[](Report& report) { report.timing->steady = false; }, "timing.steady"},
      {[](Report& report) { report.shard->index = 1; }, "given twice"},
      {[](Report& report) { report.shard->count = 3; }, "different numbers of shards"},
      {[](Report& report) { report.shard.reset(); }, "only one of them is a shard"},
      {[](Report& report) { report.config_digest = "other"; }, "different configs"},
      {[](Report& report) { report.tool.commit = "other"; }, "different builds"},
      {[](Report& report) { report.device.power_limit_w = 350; }, "power limit is 700 W"},
  };
  for (const auto& [change, cause] : cases) {
    NamedReport second = shard_of(whole, 2, 2);
    change(second.report);
    EXPECT_TRUE(has(refusal_of([&] { merge_reports({shard_of(whole, 1, 2), second}); }), cause));
  }
  EXPECT_TRUE(has(refusal_of([&] { merge_reports({{"a", whole}, {"b", whole}}); }), "more than one holds"));
}

TEST(Merge, PutsOtherRunsEndToEnd) {
  const Report merged = merge_reports({{"a", gemm_report({1, 2})}, {"b", gemm_report({3})}}).report;
  EXPECT_EQ(report_to_json(merged), report_to_json(gemm_report({1, 2, 3})));
}

TEST(Merge, ADisturbedCaseGivesWayUnlessItIsWrong) {
  Report disturbed = gemm_report({1, 2});
  disturb_case(disturbed, 2);
  const NamedReport again{"b", gemm_report({2})};
  for (const MergedReport& merged :
       {merge_reports({{"a", disturbed}, again}), merge_reports({again, {"a", disturbed}})}) {
    EXPECT_EQ(merged.report.rows.size(), 4);
    EXPECT_FALSE(merged.report.disturbed());
    EXPECT_TRUE(has(merged.notes.at(0), "replace 2 results"));
  }
  set_status(disturbed.rows[2], Status::fail, "a tile is zero");
  EXPECT_TRUE(has(refusal_of([&] { merge_reports({{"a", disturbed}, again}); }), "more than one holds"));
}

TEST(RunRuling, FollowsTheWorstRow) {
  using enum Status;
  using enum Ruling;
  struct Entry {
    Status ours, theirs;
    bool complete;
    Ruling ruling, strict_ruling;
  };
  for (const Entry& entry : {Entry{pass, pass, true, passed, passed},
                             {pass, skip, true, passed, passed},
                             {skip, pass, true, passed, undecided},
                             {error, pass, true, undecided, undecided},
                             {pass, pass, false, undecided, undecided},
                             {error, fail, false, failed, failed}}) {
    Report report = gemm_report({1, 2});
    report.rows[0].verdict.status = entry.ours;
    report.rows[1].verdict.status = entry.theirs;
    report.complete = entry.complete;
    EXPECT_EQ(rule_on_run(report, false).ruling, entry.ruling);
    EXPECT_EQ(rule_on_run(report, true).ruling, entry.strict_ruling);
  }
}

TEST(RunRuling, TheBaselineAloneCountsOnlyIfAskedFor) {
  Report report = gemm_report({1});
  set_status(report.rows[0], Status::skip, "cannot");
  EXPECT_EQ(rule_on_run(report, false).reason, "no case ran");
  report.rows.erase(report.rows.begin());
  EXPECT_EQ(rule_on_run(report, true).ruling, Ruling::passed);
}

}  // namespace
}  // namespace fp8bench::test
