#include "commands/bringup/supervisor.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/worker/signals.hpp"
#include "support/program.hpp"

namespace fp8bench::bringup {
namespace {

using test::contains;

constexpr double kPatientS = 60;

void add_second(GpuRecord& gpu, double time_s, const Publish& publish) {
  gpu.stage = "the burn";
  for (const auto list : kSeriesLists) (gpu.series.*list).push_back(time_s);
  publish();
}

// Each worker reports one second, does `mishap(its index)`, and reports another.
std::vector<GpuRecord> run_workers(int count, const std::function<void(int)>& mishap, double watchdog_s,
                                   double time_limit_s = kPatientS) {
  std::vector<GpuRecord> gpus(count);
  for (int index = 0; index < count; ++index) gpus[index].inventory.index = index;
  const auto examine = [&](GpuRecord& gpu, const Publish& publish) {
    add_second(gpu, 1, publish);
    mishap(gpu.inventory.index);
    add_second(gpu, 2, publish);
  };
  supervise(gpus,
            {.examine = examine,
             .after_fault = [](GpuRecord& gpu) { gpu.counters_after = {.uncorrectable_ecc_errors = 1}; },
             .watchdog_s = watchdog_s,
             .time_limit_s = time_limit_s,
             .on_news = [] {}});
  return gpus;
}

TEST(Supervisor, AWorkersEndCostsNoOtherItsResult) {
  const auto mishap = [](int index) {
    if (index == 1) raise(SIGKILL);
    if (index == 2) throw std::runtime_error("an illegal memory access");
    if (index == 3) throw CannotRun("out of memory");
  };
  const std::vector<GpuRecord> gpus = run_workers(4, mishap, kPatientS);
  EXPECT_EQ(gpus[0].ending, Ending::finished);
  EXPECT_EQ(gpus[0].series.tflops, (std::vector{1.0, 2.0}));
  EXPECT_EQ(gpus[1].ending, Ending::crashed);
  EXPECT_EQ(gpus[1].series.tflops, std::vector{1.0});
  EXPECT_EQ(gpus[2].ending, Ending::error);
  EXPECT_EQ(gpus[2].ending_detail, "an illegal memory access");
  EXPECT_EQ(gpus[3].ending, Ending::cannot_run);
  for (const GpuRecord& gpu : gpus) {
    EXPECT_EQ(gpu.counters_after.has_value(), gpu.ending == Ending::crashed || gpu.ending == Ending::error);
    EXPECT_TRUE(gpu.worker_pid > 0 && test::has_ended(gpu.worker_pid));
  }
}

TEST(Supervisor, TheWatchdogEndsAStoppedAndAHungWorker) {
  const auto mishap = [](int index) { index == 0 ? raise(SIGSTOP) : pause(); };
  for (const GpuRecord& gpu : run_workers(2, mishap, 0.3)) {
    EXPECT_EQ(gpu.ending, Ending::hung);
    EXPECT_TRUE(contains(gpu.ending_detail, "within 0.3 s")) << gpu.ending_detail;
    EXPECT_TRUE(test::has_ended(gpu.worker_pid));
  }
}

TEST(Supervisor, TheDeadlineOverridesTheWatchdog) {
  const GpuRecord gpu = run_workers(
                            1, [](int) { pause(); }, kPatientS, 0.1)
                            .front();
  EXPECT_EQ(gpu.ending, Ending::hung);
  EXPECT_TRUE(contains(gpu.ending_detail, "whole test"));
}

TEST(Supervisor, ASlowStartOfTheDriverIsNoHang) {
  std::vector<GpuRecord> gpus(1);
  const auto examine = [](GpuRecord& gpu, const Publish& publish) {
    publish();
    usleep(700'000);
    add_second(gpu, 1, publish);
    pause();
  };
  supervise(gpus, {.examine = examine,
                   .after_fault = [](GpuRecord&) {},
                   .watchdog_s = 0.3,
                   .start_up_s = kPatientS,
                   .time_limit_s = 0.3,
                   .on_news = [] {}});
  EXPECT_EQ(gpus[0].series.tflops, std::vector{1.0});
  EXPECT_EQ(gpus[0].ending, Ending::hung);
}

TEST(Supervisor, ASignalKeepsWhatWasSentAndBlamesNoGpu) {
  const SignalCatcher catcher;
  const auto mishap = [](int) {
    kill(getppid(), SIGTERM);
    pause();
  };
  const GpuRecord gpu = run_workers(1, mishap, kPatientS).front();
  EXPECT_EQ(gpu.ending, Ending::unfinished);
  EXPECT_EQ(gpu.series.tflops, std::vector{1.0});
}

NodeReport chosen(const std::vector<int>& sms, const std::vector<std::string>& selectors) {
  GpuList list{.why_none = "no driver"};
  for (const int sm : sms) {
    const auto index = static_cast<int>(list.gpus.size());
    list.gpus.push_back({index, {.name = "card", .sm = sm, .uuid = "GPU-" + std::to_string(index)}});
  }
  NodeReport report;
  choose_gpus(list, selectors, report);
  return report;
}

TEST(ChooseGpus, AllMeansThoseWithFp8) {
  const NodeReport report = chosen({90, 75, 89}, {});
  ASSERT_EQ(report.gpus.size(), 2U);
  EXPECT_EQ(report.gpus[1].inventory.index, 2);
  EXPECT_EQ(report.usable_gpus, 2);
  EXPECT_EQ(report.unusable_gpus, std::vector<std::string>{"GPU 1 (card)"});
}

TEST(ChooseGpus, AGpuThatIsNamedTwiceIsShared) {
  const NodeReport report = chosen({90, 90, 90}, {"0", "1", "GPU-0"});
  ASSERT_EQ(report.gpus.size(), 3U);
  EXPECT_TRUE(report.gpus[0].shared && !report.gpus[1].shared && report.gpus[2].shared);
}

TEST(ChooseGpus, NothingIsTestedUnlessAllThatWereAskedForAreThere) {
  for (const NodeReport& report : {chosen({}, {}), chosen({80}, {}), chosen({90}, {"0", "1"})}) {
    EXPECT_TRUE(report.gpus.empty());
    EXPECT_TRUE(contains(report.why_no_gpu, "no usable GPU")) << report.why_no_gpu;
  }
}

}  // namespace
}  // namespace fp8bench::bringup
