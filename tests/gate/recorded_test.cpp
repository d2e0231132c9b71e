// The gate on reports that an H100 wrote.
#include <gtest/gtest.h>

#include <filesystem>

#include "base/json/text.hpp"
#include "base/os/files.hpp"
#include "record/samples.hpp"
#include "report/gate/remeasure.hpp"
#include "report/record/json.hpp"
#include "report/record/statistics.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

constexpr const char* kRecording = "tests/data/reports/gate_h100.json";

// As if the run had taken only its first or its last half of the samples.
Report with_half_of_the_samples(Report report, bool first) {
  for (Row& row : report.rows) {
    std::vector<double>& samples = row.time_us->samples;
    const auto middle = samples.begin() + std::ssize(samples) / 2;
    samples.erase(first ? middle : samples.begin(), first ? samples.end() : middle);
    const MedianEstimate estimate = estimate_median(samples);
    row.time_us = TimeUs{estimate.median, estimate.low, estimate.high, samples};
  }
  return report;
}

TEST(Recorded, AReportIsSavedAsItWasRead) {
  const std::string text = read_file(source_path(kRecording), 1 << 20);
  Json saved = parse_json(report_to_json(report_from_json(text, kRecording)));
  for (const char* newer : {"cublaslt_search", "steady"}) saved["timing"].erase(newer);
  saved.erase("standings");
  for (Json& row : saved["results"]) {
    for (const char* newer : {"role", "control"}) row.erase(newer);
  }
  EXPECT_TRUE(saved == parse_json(text));
}

TEST(Recorded, ASlowdownOfAnyOneCaseIsCaughtAndNoOther) {
  const Report whole = load_report(source_path(kRecording));
  const std::vector<Report> baselines{with_half_of_the_samples(whole, true)};
  Report current = with_half_of_the_samples(whole, false);
  EXPECT_EQ(compare_reports(baselines, current, {.strict = true}).ruling, Ruling::passed);
  for (Row& row : current.rows) {
    if (row.kernel != "fp8bench") continue;
    slow_down(row, 1.08);
    const Comparison comparison = compare_reports(baselines, current, {});
    EXPECT_EQ(comparison.ruling, Ruling::failed) << row.id;
    EXPECT_EQ(suspects(comparison), std::vector{row.id});
    slow_down(row, 1 / 1.08);
  }
}

TEST(Recorded, ASlowCardFailsNothing) {
  const Report baseline = load_report(source_path(kRecording));
  for (const double clock : {1.0, 0.87}) {
    Report current = baseline;
    for (Row& row : current.rows) {
      slow_down(row, 1.15);
      *row.sm_clock_mhz *= clock;
    }
    const Comparison comparison = compare_reports({baseline}, current, {});
    EXPECT_EQ(comparison.ruling, Ruling::passed);
    EXPECT_TRUE(has(comparison.mean->reason, "slow machine"));
  }
}

TEST(Recorded, SeparateRunsOfOneBuildRaiseNoAlarm) {
  std::vector<Report> runs;
  for (int run = 1;; ++run) {
    const std::filesystem::path path = source_path("results/h100/gate/run-" + std::to_string(run) + ".json");
    if (!std::filesystem::exists(path)) break;
    runs.push_back(load_report(path));
  }
  ASSERT_GE(runs.size(), 2U) << "record them with scripts/measure-gate.sh results/h100/gate";
  int alarms = 0;
  for (const Report& baseline : runs) {
    for (const Report& current : runs)
      alarms += compare_reports({baseline}, current, {}).ruling == Ruling::passed ? 0 : 1;
  }
  EXPECT_EQ(alarms, 0);
}

}  // namespace
}  // namespace fp8bench::test
