// Trends of made-up histories with round figures, and of histories drawn from runs on an H100.
#include "report/trend/trend.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "record/samples.hpp"
#include "report/record/json.hpp"
#include "report/render/trends.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

// One case, in which our kernel takes `factor_at` times 26 microseconds.
History history_of(int reports, const std::function<double(int)>& factor_at) {
  History history;
  for (int at = 0; at < reports; ++at) {
    history.push_back({fmt::format("{}.json", at), gemm_report({16})});
    slow_down(history.back().report.rows[0], factor_at(at));
  }
  return history;
}

History with_step(int reports, int first, double factor) {
  return history_of(reports, [&](int at) { return at >= first ? factor : 1; });
}

TEST(Trend, AStepFailsOnlyPastTheLimit) {
  const History history = with_step(20, 12, 1.06);
  const Trend trend = find_trend(history, {});
  EXPECT_EQ(trend.ruling, Ruling::failed);
  ASSERT_EQ(trend.courses.size(), 1);  // cuBLASLt has none
  const Course& course = trend.courses[0];
  EXPECT_EQ(course.change, Change::slower);
  EXPECT_EQ(course.began, 12);
  EXPECT_NEAR(*course.reference_us, 26, 1e-6);
  EXPECT_NEAR(*course.time_ratio, 1.06, 1e-6);
  EXPECT_TRUE(has(terminal_text(present_trend(trend, history)), "step +6.0% at 12.json"));
  EXPECT_EQ(find_trend(history, {.max_slowdown = 0.07}).ruling, Ruling::passed);
}

TEST(Trend, AReportThatIsNamedAfterItsCommitGoesByTheFirstDigits) {
  History history = with_step(20, 12, 1.06);
  const std::string commit = "0123456789ab" + std::string(28, 'c');
  history[12].path = "history/" + commit + ".json";
  history[12].report.labels["commit"] = commit;
  const Trend trend = find_trend(history, {});
  const std::string text = terminal_text(present_trend(trend, history));
  EXPECT_TRUE(has(text, "step +6.0% at commit 0123456789ab"));
  EXPECT_FALSE(has(text, commit));
}

TEST(Trend, ADriftThatTheGatePassesFails) {
  const History history = history_of(100, [](int at) { return std::pow(1.01, std::max(0, at - 40)); });
  EXPECT_EQ(compare_reports({history[98].report}, history[99].report, {}).ruling, Ruling::passed);
  const Trend trend = find_trend(history, {});
  const Course& course = trend.courses[0];
  EXPECT_EQ(course.change, Change::slower);
  EXPECT_NEAR(*course.time_ratio, std::pow(1.01, 59), 1e-6);
  ASSERT_EQ(course.movements.size(), 1);
  EXPECT_EQ(course.movements[0].kind, Movement::Kind::drift);
  EXPECT_TRUE(course.began == 40 || course.began == 41);  // both lines pass through report 40
}

TEST(Trend, SmallStepsAddUp) {
  const History history = history_of(80, [](int at) { return std::pow(1.015, std::floor(at / 16.0)); });
  EXPECT_EQ(find_trend(history, {}).ruling, Ruling::failed);
}

TEST(Trend, AGainThatIsLostAgainFailsAndALossThatIsMendedPasses) {
  const History lost = history_of(30, [](int at) { return at >= 10 && at < 20 ? 0.9 : 1; });
  EXPECT_EQ(find_trend(lost, {}).ruling, Ruling::failed);
  EXPECT_EQ(find_trend(lost, {}).courses[0].began, 20);
  const History mended = history_of(30, [](int at) { return at >= 10 && at < 20 ? 1.1 : 1; });
  EXPECT_EQ(find_trend(mended, {}).ruling, Ruling::passed);
  EXPECT_EQ(find_trend(mended, {}).courses[0].movements.size(), 2);
  EXPECT_EQ(find_trend(with_step(30, 10, 0.9), {}).courses[0].change, Change::faster);
}

TEST(Trend, AcceptingForgivesWhatCameBeforeAndNoMore) {
  const History step = with_step(20, 12, 1.1);
  EXPECT_EQ(find_trend(step, {.accepted = 11}).ruling, Ruling::failed);
  EXPECT_EQ(find_trend(step, {.accepted = 12}).ruling, Ruling::passed);
  const History drift = history_of(40, [](int at) { return std::pow(1.01, at); });
  EXPECT_EQ(find_trend(drift, {.accepted = 34}).ruling, Ruling::failed);
  EXPECT_EQ(find_trend(drift, {.accepted = 35}).ruling, Ruling::passed);
}

TEST(Trend, OneReportDecidesNothing) {
  for (const double stray : {0.7, 1.4}) {
    const History history = history_of(20, [&](int at) { return at == 7 ? stray : 1; });
    EXPECT_EQ(find_trend(history, {}).ruling, Ruling::passed) << stray;
  }
  EXPECT_EQ(find_trend(with_step(20, 1, 1.1), {}).ruling, Ruling::undecided);
  EXPECT_EQ(find_trend(with_step(20, 19, 1.1), {}).ruling, Ruling::undecided);
  EXPECT_EQ(find_trend(with_step(20, 18, 1.1), {}).ruling, Ruling::failed);
  EXPECT_EQ(find_trend(with_step(2, 0, 1), {}).ruling, Ruling::undecided);
}

TEST(Trend, ASlowMachineExcusesARiseUpToTheCap) {
  for (const auto& [factor, ruling] : {std::pair(1.1, Ruling::passed), {1.5, Ruling::undecided}}) {
    History history = with_step(20, 10, factor);
    for (int at = 10; at < 20; ++at) slow_down(history[at].report.rows[1], factor);
    EXPECT_EQ(find_trend(history, {}).ruling, ruling) << factor;
  }
}

TEST(Trend, NoiseThatWouldHideALossIsUndecided) {
  std::mt19937 random(1);
  const History history =
      history_of(40, [&](int /*at*/) { return 1 + static_cast<double>(random() % 400) / 1000; });
  EXPECT_EQ(find_trend(history, {}).ruling, Ruling::undecided);
}

TEST(Trend, EachGpuModelHasItsOwnCourse) {
  History history = history_of(20, [](int at) { return at >= 10 ? 1.3 : 1; });
  for (int at = 10; at < 20; ++at) history[at].report.device.name = "NVIDIA L40S";
  const Trend trend = find_trend(history, {});
  EXPECT_EQ(trend.ruling, Ruling::passed);
  EXPECT_EQ(trend.courses.size(), 2);
  EXPECT_EQ(find_trend(history, {.force = true}).ruling, Ruling::failed);
  history.resize(11);
  EXPECT_EQ(find_trend(history, {}).ruling, Ruling::undecided);
}

TEST(Trend, TheNewestResultMustPassUndisturbed) {
  History history = with_step(10, 0, 1);
  disturb_case(history[4].report, 0);
  disturb_case(history[5].report, 0);
  set_status(history[6].report.rows[0], Status::fail, "wrong");
  EXPECT_EQ(find_trend(history, {}).ruling, Ruling::passed);
  EXPECT_EQ(find_trend(history, {}).courses[0].points.size(), 7);
  disturb_case(history.back().report, 0);
  EXPECT_EQ(find_trend(history, {}).ruling, Ruling::undecided);
  for (const auto& [status, change] :
       {std::pair(Status::fail, Change::wrong), {Status::skip, Change::missing}}) {
    set_status(history.back().report.rows[0], status, "why");
    const Trend trend = find_trend(history, {});
    EXPECT_EQ(trend.ruling, Ruling::failed);
    EXPECT_EQ(trend.courses[0].change, change);
  }
}

// Each history draws 30 of the ten recorded runs, and keeps one case of them. Two histories go to each case.
TEST(Trend, RecordedRunsRaiseNoAlarmAndShowAStepAtItsReport) {
  std::vector<Report> runs;
  for (int run = 1; run <= 10; ++run)
    runs.push_back(load_report(source_path(fmt::format("results/h100/gate/run-{}.json", run))));
  std::vector<std::vector<Row>> rows(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) rows[run].swap(runs[run].rows);
  std::vector<std::string> ids;
  for (const Row& row : rows[0]) {
    if (row.is_ours()) ids.push_back(row.id);
  }
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const std::string& id = ids[seed % ids.size()];
    History history;
    for (int at = 0; at < 30; ++at) {
      const std::size_t run = random() % runs.size();
      history.push_back({"", runs[run]});
      for (const Row& row : rows[run]) {
        if (row.id == id) history.back().report.rows.push_back(row);
      }
    }
    EXPECT_EQ(find_trend(history, {}).ruling, Ruling::passed) << id << ", seed " << seed;
    const std::size_t first = 5 + random() % 20;
    for (std::size_t at = first; at < history.size(); ++at) slow_down(history[at].report.rows[0], 1.06);
    const Trend trend = find_trend(history, {});
    EXPECT_EQ(trend.ruling, Ruling::failed) << id << ", seed " << seed;
    EXPECT_EQ(trend.courses[0].began, first) << id << ", seed " << seed;
  }
}

}  // namespace
}  // namespace fp8bench::test
