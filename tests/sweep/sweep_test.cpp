// Sweeps over scripted kernels, in real worker processes.
#include "bench/sweep/sweep.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/core/errors.hpp"
#include "base/worker/signals.hpp"
#include "base/worker/worker.hpp"
#include "bench/sweep/activity.hpp"
#include "report/gate/race.hpp"
#include "report/gate/remeasure.hpp"
#include "report/record/json.hpp"
#include "support/program.hpp"

namespace fp8bench {
namespace {

// What a kernel, or "" for the making of inputs, does in a case. It returns the time in microseconds.
using Script = std::function<double(const Case&, const std::string& kernel, const NowRunning&)>;

constexpr std::uint64_t kSeedThatSearches = 7;

class ScriptedRunner : public Runner {
 public:
  explicit ScriptedRunner(Script script) : script_(std::move(script)) {}

  std::vector<Row> run(const Case& spec, const NowRunning& now_running,
                       const std::vector<std::string>& left_out) override {
    script_(spec, "", now_running);
    if (std::count(left_out.begin(), left_out.end(), kSearching) == 0 && spec.seed == kSeedThatSearches) {
      now_running(kSearching);
      script_(spec, kSearching, now_running);
    }
    std::vector<Row> rows;
    for (const std::string& kernel : spec.kernels) {
      if (std::count(left_out.begin(), left_out.end(), kernel) != 0) continue;
      now_running(kernel);
      const double us = script_(spec, kernel, now_running);
      rows.push_back(row_without_result(spec, kernel, Status::pass, ""));
      rows.back().time_us = {us, us, us, std::vector(20, us)};
    }
    return rows;
  }

 private:
  Script script_;
};

class SweepTest : public testing::Test {
 protected:
  // Three cases, with M from 0 to 2.
  SweepTest() {
    for (int m = 0; m < 3; ++m) {
      cases_.push_back({.id = "case" + std::to_string(m), .m = m, .kernels = {"a", "b", "c"}});
    }
    for (const Case& spec : cases_) sweep_.cases.push_back(&spec);
    sweep_.bench.kernels_of = [](const Case& spec) { return spec.kernels; };
    sweep_.bench.time_limit_s = [this](const Case& spec) {
      ++cases_begun_;
      middle_runs_ += spec.m == 1 ? 1 : 0;
      return spec.m == 1 ? middle_limit_s_ : 60;
    };
  }

  Report run(const Script& script, Report report = {.complete = false}) {
    report.device = {.name = "GPU", .sm = 90};
    report.timing = TimingMethod{};
    sweep_.bench.make_runner = [&] {
      if (cases_begun_ >= device_lost_after_) throw CannotRun("the GPU is gone");
      return std::make_unique<ScriptedRunner>(script);
    };
    cases_begun_ = middle_runs_ = 0;
    run_sweep(sweep_, report);
    return report;
  }

  // `mishap` befalls each of `culprits` in the middle case.
  Report run_with(const std::vector<std::string>& culprits, void (*mishap)()) {
    return run([&](const Case& spec, const std::string& kernel, const NowRunning& /*now_running*/) {
      if (spec.m == 1 && std::count(culprits.begin(), culprits.end(), kernel) != 0) mishap();
      return 10;
    });
  }

  // A kernel's name for each row that passed, and "!" for each other.
  static std::string outline(const Report& report) {
    std::string text;
    for (const Row& row : report.rows) text += row.verdict.status == Status::pass ? row.kernel : "!";
    return text;
  }

  std::vector<Case> cases_;
  Sweep sweep_;
  double middle_limit_s_ = 60;
  int cases_begun_ = 0;  // a worker sees the counts at its start
  int middle_runs_ = 0;
  int device_lost_after_ = 1000;
};

void fault() { throw CudaError("an illegal memory access"); }
void crash() { raise(SIGKILL); }
void hang() { pause(); }

TEST_F(SweepTest, AFaultOrACrashCostsOnlyItsOwnRow) {
  const Report report = run_with({"b"}, fault);
  EXPECT_EQ(outline(report), "abca!cabc");
  EXPECT_TRUE(report.complete);
  EXPECT_EQ(report.rows[4].id, "case1");
  EXPECT_EQ(report.rows[4].verdict.status, Status::error);
  EXPECT_EQ(report.rows[4].verdict.reason, "an illegal memory access");
  EXPECT_EQ(outline(run_with({"a", "c"}, crash)), "abc!b!abc");
  EXPECT_EQ(outline(run_with({"a", "b", "c"}, crash)), "abc!!!abc");
}

TEST_F(SweepTest, WithoutWorkersAFaultEndsTheSweepAndKeepsItsRows) {
  const WithoutWorkers here;
  const Report report = run_with({"b"}, fault);
  EXPECT_EQ(outline(report), "abc!!!");
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.rows[4].verdict.reason, "an illegal memory access");
  EXPECT_PRED2(test::contains, report.rows[3].verdict.reason, "after a fault of b");
  EXPECT_EQ(outline(run_with({"b"}, [] { throw std::bad_alloc(); })), "abc!!!abc");
}

TEST_F(SweepTest, WithoutWorkersAStopEndsTheCaseAtItsNextKernel) {
  const WithoutWorkers here;
  const Report report = run_with({"a"}, ask_to_stop);
  release_signals();
  EXPECT_EQ(outline(report), "abc");
  EXPECT_FALSE(report.complete);
}

TEST(Activity, CountsTheTurnsOfVariantsThatStartTheTimeLimitAgain) {
  Activity activity;
  activity.begin_case();
  for (const char* kernel :
       {"fp8bench", "plugin:p", "plugin:q:a", "", "plugin:q:a", "cublaslt", "plugin:q:b"})
    activity.now_running(kernel);
  EXPECT_EQ(activity.variant_turns(), 2U);
}

TEST_F(SweepTest, AFaultOutsideAnyKernelCostsOnlyItsCase) {
  EXPECT_EQ(outline(run_with({""}, fault)), "abc!!!abc");
}

TEST_F(SweepTest, AFaultInTheSearchCostsNoRow) {
  cases_[1].seed = kSeedThatSearches;
  EXPECT_EQ(outline(run_with({kSearching}, fault)), "abcabcabc");
  EXPECT_EQ(middle_runs_, 2);
  EXPECT_EQ(outline(run_with({kSearching, "b"}, crash)), "abca!cabc");
}

TEST_F(SweepTest, AHangCostsOnlyItsOwnRow) {
  middle_limit_s_ = 0.6;
  const Report report = run_with({"a"}, hang);
  EXPECT_EQ(outline(report), "abc!bcabc");
  EXPECT_PRED2(test::contains, report.rows[3].verdict.reason, "--case-timeout");
}

TEST_F(SweepTest, ACaseThatIsMerelyLongBlamesNoSingleKernel) {
  middle_limit_s_ = 0.5;
  const Report report =
      run([](const Case& spec, const std::string& /*kernel*/, const NowRunning& now_running) {
        for (int turn = 0; spec.m == 1; ++turn) {
          now_running(spec.kernels[turn % 3]);
          usleep(1000);
        }
        return 10;
      });
  EXPECT_EQ(outline(report), "abc!!!abc");
  EXPECT_EQ(cases_begun_, 3);
}

TEST_F(SweepTest, LosingTheDeviceKeepsWhatIsFinished) {
  device_lost_after_ = 2;
  const Report report = run_with({"b"}, fault);
  EXPECT_EQ(outline(report), "abc!!!");
  EXPECT_EQ(report.rows[4].verdict.reason, "an illegal memory access");
  EXPECT_FALSE(report.complete);
}

TEST_F(SweepTest, FinishedCasesAreSavedWhileALaterOneHangsAndASignalEndsIt) {
  const test::ScratchDirectory scratch;
  sweep_.save_path = scratch.path("report.json");
  Report stopped;
  {
    const SignalCatcher catcher;
    stopped = run([&](const Case& spec, const std::string& /*kernel*/, const NowRunning& /*now_running*/) {
      if (spec.m != 1) return 10;
      test::eventually([&] { return std::filesystem::exists(scratch.path("report.json")); });
      kill(getppid(), SIGTERM);
      return pause();
    });
  }
  EXPECT_EQ(outline(stopped), "abc");
  EXPECT_FALSE(stopped.complete);
  const Report saved = load_report(scratch.path("report.json"));
  EXPECT_EQ(outline(saved), "abc");
  EXPECT_FALSE(saved.complete);

  const Report resumed = run([](const Case&, const std::string&, const NowRunning&) { return 20; }, saved);
  EXPECT_EQ(outline(resumed), "abcabcabc");
  EXPECT_TRUE(resumed.complete);
  EXPECT_EQ(cases_begun_, 2);
}

TEST_F(SweepTest, ASuspectFailsOnlyIfItIsSlowEveryTime) {
  sweep_.baselines = {run_with({}, fault)};
  const auto ruling_if_slow_in = [&](int passes) {
    const Report report = run([&](const Case& spec, const std::string& kernel, const NowRunning&) {
      return spec.m == 1 && kernel == "a" && middle_runs_ < passes ? 15 : 10;
    });
    EXPECT_EQ(outline(report), "abcabcabc");
    return compare_reports(sweep_.baselines, report, {}).ruling;
  };
  EXPECT_EQ(ruling_if_slow_in(1), Ruling::passed);
  EXPECT_EQ(middle_runs_, 2);
  EXPECT_EQ(ruling_if_slow_in(1 + kRemeasurements), Ruling::failed);
  EXPECT_EQ(middle_runs_, 1 + kRemeasurements);
}

TEST_F(SweepTest, ANewVersionLosesItsRaceOnlyIfItIsSlowEveryTime) {
  for (Case& spec : cases_) spec.kernels = {"plugin:old", "plugin:new"};
  sweep_.gate.versus = "plugin:old";
  const auto ruling_if_slow_in = [&](int passes) {
    const Report report = run([&](const Case& spec, const std::string& kernel, const NowRunning&) {
      return spec.m == 1 && kernel == "plugin:new" && middle_runs_ < passes ? 11 : 10;
    });
    return judge_race(report, sweep_.gate).ruling;
  };
  EXPECT_EQ(ruling_if_slow_in(1), Ruling::passed);
  EXPECT_EQ(ruling_if_slow_in(1 + kRemeasurements), Ruling::failed);
}

}  // namespace
}  // namespace fp8bench
