#include <gtest/gtest.h>

#include <algorithm>

#include "base/os/save_schedule.hpp"
#include "bench/sweep/progress.hpp"
#include "bench/sweep/selection.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace fp8bench {
namespace {

TEST(Shards, HoldEachCaseOnceAndDifferByOneAtMost) {
  const std::vector<Case> cases(23);
  for (const int count : {1, 2, 7, 23, 40}) {
    std::vector<int> runs(cases.size());
    for (int index = 1; index <= count; ++index) {
      const std::vector<const Case*> shard = cases_of_shard(cases, {index, count});
      EXPECT_LE(shard.size() - cases.size() / count, 1U);
      for (const Case* spec : shard) ++runs[spec - cases.data()];
    }
    EXPECT_EQ(runs, std::vector(cases.size(), 1));
  }
}

TEST(Shards, CountFromOne) {
  EXPECT_EQ(parse_shard("2/8").index, 2);
  EXPECT_EQ(parse_shard("2/8").count, 8);
  for (const char* text : {"0/4", "5/4", "1/0", "-1/4", "1", "1/", "/4", "1/4/2", "1.5/4", "1/99999999999"}) {
    EXPECT_TRUE(test::refused([&] { parse_shard(text); }, "from 1 to N")) << text;
  }
}

TEST(Resume, NamesWhatDiffers) {
  const Report fresh{
      .config_digest = "1", .filters = {"a", "b"}, .device = {.name = "H100", .uuid = "GPU-1"}};
  const std::vector<std::pair<void (*)(Report&), const char*>> changes{
      {[](Report& report) { report.kind = "check"; }, "command"},
      {[](Report& report) { report.config_digest = "2"; }, "config"},
      {[](Report& report) { report.device = {.name = "cpu"}; }, "device: cpu, not H100"},
      {[](Report& report) { report.device.uuid = "GPU-2"; }, "GPU-2"},
      {[](Report& report) { report.device.power_limit_w = 350; }, "350 W"},
      {[](Report& report) { report.filters = {"a"}; }, "--filter"},
      {[](Report& report) {
         report.shard = {1, 2};
       },
       "shard: 1/2"},
      {[](Report& report) { report.timing = TimingMethod{}; }, "timing"},
      {[](Report& report) { report.tool.commit = "abc"; }, "build"},
  };
  for (const auto& [change, cause] : changes) {
    Report saved = fresh;
    change(saved);
    EXPECT_PRED2(test::contains, resume_refusal(saved, fresh), cause);
  }
  Report same = fresh;
  same.filters = {"b", "a"};
  same.shard = {1, 1};
  same.device.ceilings = {1700, 3100};
  EXPECT_EQ(resume_refusal(same, fresh), "");
}

// A save costs `file_s`, plus 10 microseconds a row.
void expect_cheap_saves(int cases, double case_s, double file_s) {
  SCOPED_TRACE(testing::Message() << cases << " cases of " << case_s << " s; a file takes " << file_s
                                  << " s");
  SaveSchedule schedule;
  double now_s = 0;
  double saving_s = 0;
  int saved_cases = 0;
  for (int done = 1; done <= cases; ++done) {
    now_s += case_s;
    if (!schedule.due(now_s, done)) continue;
    const double cost_s = file_s + 1e-5 * done;
    schedule.saved(now_s, now_s + cost_s, done);
    now_s += cost_s;
    saving_s += cost_s;
    saved_cases = done;
  }
  EXPECT_LT(saving_s, 0.05 * now_s);
  // Cases that take hardly longer than writing their rows leave no time for more saves.
  EXPECT_GT(saved_cases, case_s > 1e-3 ? cases / 2 : 0);
}

TEST(SaveSchedule, KeepsUnderFivePercentYetKeepsSaving) {
  for (const int cases : {10'000, 100'000}) {
    for (const double case_s : {2e-4, 5e-3, 0.5}) {
      for (const double file_s : {1e-4, 5e-3, 5e-2}) expect_cheap_saves(cases, case_s, file_s);
    }
  }
}

TEST(Progress, EstimatesFromThisRunsCases) {
  EXPECT_EQ(progress_text({.total = 9, .current = "id"}, 3), "0/9 cases  id");
  const ProgressState state{.total = 100, .done = 60, .resumed = 50, .problems = 2, .current = "id"};
  EXPECT_EQ(progress_text(state, 20), "60/100 cases, 2 failed, 1 min 20 s left  id");
  EXPECT_EQ(progress_text(state, 1000), "60/100 cases, 2 failed, 1 h 6 min left  id");
}

}  // namespace
}  // namespace fp8bench
