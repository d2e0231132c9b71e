#include "report/gate/gate.hpp"

#include <gtest/gtest.h>

#include "base/core/names.hpp"
#include "record/samples.hpp"
#include "report/gate/remeasure.hpp"

namespace fp8bench::test {
namespace {

using enum Change;

// Our rows in gemm_report(). cuBLASLt's follow them.
constexpr std::size_t kSmall = 0;
constexpr std::size_t kLarge = 18;

struct SpeedCase {
  const char* what;
  std::size_t row;
  double ours;  // times and the clock, as multiples of the baseline's
  double theirs;
  double clock;
  bool same_algorithm;
  Change change;
  const char* reason;
  Ceilings ceilings{1, 1};  // as multiples too
};

TEST(Gate, TellsASlowKernelFromASlowMachine) {
  const std::vector<SpeedCase> cases{
      {"noise", kSmall, 1.04, 1, 1, true, same, ""},
      {"slower", kSmall, 1.06, 1, 1, true, slower, "slow kernel"},
      {"faster", kSmall, 0.9, 1, 1, true, faster, ""},
      {"only cuBLASLt is slower", kSmall, 1, 1.3, 1, true, same, ""},
      {"only cuBLASLt is faster", kLarge, 1, 0.7, 1, true, same, ""},
      {"a card at its power limit", kLarge, 1.1, 1.1, 0.9, true, same, "slow machine"},
      {"a busy card", kSmall, 1.2, 1.2, 1, true, same, "slow machine"},
      {"a cool card", kLarge, 0.9, 0.9, 1.1, true, same, "fast machine"},
      {"a slow kernel on a slow card", kLarge, 1.2, 1.1, 0.91, true, slower, "slow kernel"},
      {"a slow kernel on a cool card", kLarge, 1, 0.9, 1.1, true, undecided, "may hide a slow kernel"},
      {"the control overrules the clock", kSmall, 1.1, 1, 0.8, true, slower, "slow kernel"},
      {"the control and the ceiling disagree",
       kLarge,
       1.12,
       1.04,
       0.9,
       true,
       undecided,
       "may be a slow machine",
       {0.9, 1}},
      {"the clock adds nothing to a control", kLarge, 1.12, 1.04, 0.9, true, slower, "slow kernel"},
      {"another algorithm is no control", kSmall, 1.2, 1.2, 1, false, slower, "no control"},
      {"the clock belongs to the kernel", kLarge, 1.2, 1.2, 0.83, false, slower, "SM clock -17.0%"},
      {"also to a small one", kSmall, 1.1, 1, 0.9, false, slower, "slow kernel"},
      {"the FP8 ceiling explains a large GEMM",
       kLarge,
       1.1,
       1.1,
       0.9,
       false,
       same,
       "FP8 ceiling -10.0%",
       {0.9, 1}},
      {"the memory ceiling explains a small one", kSmall, 1.1, 1, 1, false, same, "slow machine", {1, 0.9}},
      {"the FP8 ceiling may explain it", kSmall, 1.1, 1, 0.9, false, undecided, "may be", {0.9, 1}},
      {"the ceiling explains too little", kLarge, 1.2, 1, 0.9, false, slower, "slow kernel", {0.9, 1}},
  };
  for (const SpeedCase& entry : cases) {
    SCOPED_TRACE(entry.what);
    Report current = gemm_report();
    slow_down(current.rows[entry.row], entry.ours);
    slow_down(current.rows[entry.row + 1], entry.theirs);
    *current.rows[entry.row].sm_clock_mhz *= entry.clock;
    current.device.ceilings->fp8_tflops *= entry.ceilings.fp8_tflops;
    current.device.ceilings->memory_gbps *= entry.ceilings.memory_gbps;
    if (!entry.same_algorithm) current.rows[entry.row + 1].variant = "other";
    const Comparison comparison = compare_reports({gemm_report()}, current, {});
    EXPECT_EQ(name_of(comparison.changes[entry.row].change), name_of(entry.change));
    EXPECT_TRUE(has(comparison.changes[entry.row].reason, entry.reason));
    EXPECT_EQ(comparison.ruling, entry.change == slower ? Ruling::failed : Ruling::passed);
    EXPECT_EQ(compare_reports({gemm_report()}, current, {.strict = true}).ruling == Ruling::undecided,
              entry.change == undecided);
    EXPECT_EQ(suspects(comparison).empty(), entry.change != slower && entry.change != undecided);
  }
}

TEST(Gate, CublasLtIsNoControlInAnotherVersionOrBehindOurQuantizer) {
  Report baseline = gemm_report({1});
  Report current = baseline;
  for (Row& row : current.rows) slow_down(row, 1.2);
  EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::passed);

  baseline.tool.cublaslt = "12.9.0";
  const Comparison comparison = compare_reports({baseline}, current, {});
  EXPECT_EQ(comparison.ruling, Ruling::failed);
  EXPECT_TRUE(has(comparison.notes.at(0), "cuBLASLt is 12.9.0 in the baseline"));

  current.rows[1].control = false;
  EXPECT_EQ(compare_reports({gemm_report({1})}, current, {}).ruling, Ruling::failed);
}

TEST(Gate, OtherCasesCastDoubtOnAKernelWithoutAControl) {
  Report baseline = gemm_report();
  baseline.rows.erase(baseline.rows.begin() + 1);
  Report current = baseline;
  for (Row& row : current.rows) slow_down(row, 1.2);
  const Comparison comparison = compare_reports({baseline}, current, {});
  EXPECT_EQ(comparison.changes[0].change, undecided);
  EXPECT_TRUE(has(comparison.mean->reason, "slow machine"));
  EXPECT_EQ(comparison.ruling, Ruling::passed);
}

TEST(Gate, CublasLtFailsOnSpeedOnlyAsTheSoleContender) {
  Report baseline = gemm_report({1});
  baseline.rows.erase(baseline.rows.begin());
  Report current = baseline;
  slow_down(current.rows[0], 1.2);
  EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::failed);
}

TEST(Gate, TheMeanCatchesASmallSlowdownOfEverything) {
  Report current = gemm_report();
  for (std::size_t row = 0; row < current.rows.size(); row += 2) slow_down(current.rows[row], 1.03);
  const Comparison comparison = compare_reports({gemm_report()}, current, {});
  EXPECT_EQ(comparison.changes[0].change, same);
  EXPECT_EQ(comparison.mean->change, slower);
  EXPECT_EQ(comparison.reason, "the geometric mean is slower");
  EXPECT_EQ(comparison.ruling, Ruling::failed);
  EXPECT_EQ(suspects(comparison).size(), 10);
  EXPECT_EQ(compare_reports({gemm_report()}, current, {.max_slowdown = 0.1}).ruling, Ruling::passed);

  current.rows.resize(2);
  EXPECT_EQ(compare_reports({gemm_report({1})}, current, {}).ruling, Ruling::passed)
      << "one case has its own limit";
}

TEST(Gate, NoiseLeavesACaseUndecided) {
  std::vector<Report> baselines(3, gemm_report());
  slow_down(baselines[0].rows[0], 0.94);
  slow_down(baselines[2].rows[0], 1.06);
  Report current = gemm_report();
  for (const std::size_t row : {0, 2, 4}) slow_down(current.rows[row], 1.08);
  current.rows[4].time_us->low /= 1.1;
  Comparison comparison = compare_reports(baselines, current, {});
  EXPECT_TRUE(has(comparison.changes[0].reason, "within the noise"));
  EXPECT_EQ(comparison.changes[0].change, undecided);
  EXPECT_EQ(comparison.changes[2].change, slower) << "its baselines agree";
  EXPECT_TRUE(has(comparison.changes[4].reason, "scatter"));

  slow_down(current.rows[0], 1.2);
  EXPECT_EQ(compare_reports(baselines, current, {}).changes[0].change, slower);

  current = gemm_report();
  slow_down(current.rows[0], 1.015);
  comparison = compare_reports({gemm_report()}, current, {.max_slowdown = 0.01});
  EXPECT_EQ(comparison.changes[0].change, undecided) << "one baseline cannot resolve 1%";
}

TEST(Gate, OneOutlyingSampleChangesNothing) {
  Report baseline = gemm_report({1});
  baseline.rows[0].time_us = TimeUs{11, 11, 500, {11, 11, 500, 11, 11}};
  Report current = gemm_report({1});
  EXPECT_EQ(compare_reports({current}, baseline, {.strict = true}).ruling, Ruling::passed);
  slow_down(current.rows[0], 1.1);
  EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::failed);
}

TEST(Gate, JudgesAccuracyAndPresence) {
  struct Entry {
    void (*edit)(Row&);
    Change change;
  };
  const std::vector<Entry> cases{
      {[](Row& row) { set_status(row, Status::fail, "a tile is zero"); }, wrong},
      {[](Row& row) { set_status(row, Status::skip, "too large"); }, missing},
      {[](Row& row) { set_status(row, Status::error, "a fault"); }, missing},
      {[](Row& row) { row.verdict.accuracy->match = Match::bounded; }, less_accurate},
      {[](Row& row) { *row.verdict.accuracy->kernel_error *= 1.1; }, less_accurate},
      {[](Row& row) { *row.verdict.accuracy->quantization_error *= 1.1; }, less_accurate},
      {[](Row& row) { *row.verdict.accuracy->kernel_error *= 1.01; }, same},
      {[](Row& row) { row.time_us.reset(); }, undecided},
  };
  for (const Entry& entry : cases) {
    Report current = gemm_report();
    entry.edit(current.rows[0]);
    const Comparison comparison = compare_reports({gemm_report()}, current, {});
    EXPECT_EQ(name_of(comparison.changes[0].change), name_of(entry.change));
    EXPECT_EQ(comparison.ruling, is_regression(entry.change) ? Ruling::failed : Ruling::passed);
    EXPECT_EQ(compare_reports({current}, gemm_report(), {}).ruling, Ruling::passed)
        << "the way back is no regression";
  }
}

TEST(Gate, APluginsAccuracyIsItsErrorAndHidesNoSlowdown) {
  Report baseline = gemm_report();
  baseline.rows[0].kernel = "plugin:mine";
  baseline.rows[0].role = Row::Role::plugin;
  Report current = baseline;
  current.rows[0].verdict.accuracy->match = Match::bounded;
  EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::passed);
  slow_down(current.rows[0], 1.4);
  EXPECT_EQ(compare_reports({baseline}, current, {}).changes[0].change, slower);

  *current.rows[0].verdict.accuracy->kernel_error *= 2;
  const Comparison comparison = compare_reports({baseline}, current, {});
  EXPECT_EQ(comparison.reason, "a result is less accurate");
  EXPECT_TRUE(has(terminal_text(present_changes(comparison, current)), "less accurate, slower"));
  EXPECT_TRUE(has(present_changes(comparison, current).json(), R"("slower": 1,)"));
}

TEST(Gate, JudgesTheAloneTimeWhereBothSidesHaveIt) {
  const Report baseline = with_alone_times(gemm_report());
  Report current = baseline;
  slow_down(*current.rows[0].time_alone_us, 1.1);
  slow_down(current.rows[0], 0.8);
  const Comparison comparison = compare_reports({baseline}, current, {});
  EXPECT_EQ(comparison.changes[0].change, slower) << "a gain in the chain hides nothing";
  EXPECT_TRUE(has(comparison.changes[0].reason, "alone: slow kernel"));
  EXPECT_NEAR(*comparison.changes[0].time_alone_ratio, 1.1, 1e-9);
  EXPECT_EQ(compare_reports({gemm_report()}, current, {.strict = true}).ruling, Ruling::passed);
  EXPECT_EQ(compare_reports({baseline}, gemm_report(), {.strict = true}).ruling, Ruling::passed);

  current = baseline;
  for (std::size_t row = 0; row < current.rows.size(); row += 2)
    slow_down(*current.rows[row].time_alone_us, 1.03);
  EXPECT_EQ(compare_reports({baseline}, current, {}).reason, "the geometric mean is slower");
}

TEST(Gate, CublasLtsErrorMayChangeWithItsAlgorithm) {
  Report current = gemm_report();
  *current.rows[1].verdict.accuracy->kernel_error *= 2;
  EXPECT_EQ(compare_reports({gemm_report()}, current, {}).ruling, Ruling::failed);
  current.rows[1].variant = "other";
  EXPECT_EQ(compare_reports({gemm_report()}, current, {}).ruling, Ruling::passed);
}

TEST(Gate, OnlyAFilterOrAShardExcusesAMissingCase) {
  const std::vector<Report> baselines(2, gemm_report({1, 2}));
  Report current = gemm_report({1, 3});
  const Comparison comparison = compare_reports(baselines, current, {});
  ASSERT_EQ(comparison.changes.size(), 6);
  EXPECT_EQ(comparison.changes[2].change, added);
  EXPECT_EQ(comparison.changes[4].change, missing);
  EXPECT_EQ(comparison.ruling, Ruling::failed);

  current.filters = {"gemm/*"};
  EXPECT_EQ(compare_reports(baselines, current, {}).ruling, Ruling::failed);
  current.filters = {"gemm/1x*", "gemm/3x*"};
  EXPECT_EQ(compare_reports(baselines, current, {}).ruling, Ruling::passed);
  current.filters.clear();
  current.shard = Shard{1, 2};
  EXPECT_EQ(compare_reports(baselines, current, {}).ruling, Ruling::passed);
}

TEST(Gate, DecidesComparabilityFirst) {
  const std::vector<std::pair<void (*)(Report&), std::string>> cases{
      {[](Report& report) { report.device.name = "NVIDIA H200"; }, "NVIDIA H200"},
      {[](Report& report) { report.device = {"cpu"}; }, "cpu"},
      {[](Report& report) { report.device.power_limit_w = 500; }, "500 W"},
      {[](Report& report) { report.timing->cache = CacheState::warm; }, "timing.cache is warm"},
      {[](Report& report) { report.timing->dependent_launch = false; }, "timing.dependent_launch"},
      {[](Report& report) { report.timing.reset(); }, "timing is off"},
      {[](Report& report) { report.complete = false; }, "incomplete"},
      {[](Report& report) { report.rows = gemm_report({7}).rows; }, "no case in common"},
  };
  for (const auto& [edit, difference] : cases) {
    Report baseline = gemm_report();
    edit(baseline);
    Report current = gemm_report();
    slow_down(current.rows[0], 2);
    const Comparison comparison = compare_reports({baseline}, current, {});
    EXPECT_TRUE(has(comparison.differences.at(0), difference));
    EXPECT_TRUE(comparison.changes.empty());
    EXPECT_EQ(comparison.ruling, Ruling::undecided);
    EXPECT_EQ(compare_reports({current}, baseline, {}).ruling, Ruling::undecided);
    EXPECT_EQ(compare_reports({baseline}, current, {.force = true}).ruling, Ruling::failed);

    set_status(current.rows[0], Status::fail, "a tile is zero");
    EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::failed)
        << "a wrong result always fails";
  }
}

TEST(Gate, PassesNoReportWhoseOwnRunIsUndecided) {
  Report idle = gemm_report();
  idle.rows.push_back(gemm_row(1, "plugin:mine", 10));
  set_status(idle.rows.back(), Status::skip, "declined");
  idle.rows.back().declined = true;
  const Comparison comparison = compare_reports({idle}, idle, {});
  EXPECT_EQ(comparison.ruling, Ruling::undecided);
  EXPECT_TRUE(has(comparison.reason, "plugin:mine ran no case"));
  EXPECT_EQ(compare_reports({idle}, idle, {.strict = true, .allow_declined = true}).ruling, Ruling::passed);

  Report incomplete = gemm_report();
  incomplete.complete = false;
  EXPECT_EQ(compare_reports({gemm_report()}, incomplete, {.force = true}).ruling, Ruling::undecided);
}

TEST(Gate, AnotherCardOrDriverIsComparable) {
  Report current = gemm_report();
  current.device.uuid = "GPU-2";
  current.device.driver = "590.2";
  const Comparison comparison = compare_reports({gemm_report()}, current, {.strict = true});
  EXPECT_EQ(comparison.ruling, Ruling::passed);
  EXPECT_TRUE(has(comparison.notes.at(0), "590.2"));
}

TEST(Gate, MeasuringAgainClearsAPassingSlowdownButNoWrongResult) {
  const Report baseline = gemm_report();
  Report current = baseline;
  slow_down(current.rows[0], 1.3);
  EXPECT_EQ(suspects(compare_reports({baseline}, current, {})).at(0), current.rows[0].id);
  replace_measurements(current, gemm_report({1}).rows);
  EXPECT_EQ(compare_reports({baseline}, current, {}).ruling, Ruling::passed);
  EXPECT_TRUE(has(current.rows[0].verdict.notes.at(0), "measured again"));
  EXPECT_TRUE(current.rows[2].verdict.notes.empty());

  set_status(current.rows[1], Status::fail, "a tile is zero");
  replace_measurements(current, gemm_report({1}).rows);
  EXPECT_EQ(current.rows[1].verdict.status, Status::fail);
}

}  // namespace
}  // namespace fp8bench::test
