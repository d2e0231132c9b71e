// `run --label` and `trend`, as users run them.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/program.hpp"

namespace fp8bench::test {
namespace {

// `trend` on eight reports, the newest first, of which the last three are 10% slower.
Words trend_of_a_step(const ScratchDirectory& scratch) {
  Words words{"trend"};
  for (int day = 8; day >= 1; --day) {
    words.push_back(scratch.write(
        fmt::format("day-{}.json", day),
        fmt::format(
            R"({{"schema": 1, "kind": "run", "complete": true, "started": "2026-03-0{0}T00:00:00Z",
             "labels": {{"commit": "{0}abcdef012", "by": "<b>"}}, "device": {{"name": "H100"}}, "timing": {{}},
             "results": [{{"id": "gemm/1x2x3/row/bf16", "kernel": "plugin:<a>", "status": "pass",
                           "time_us": {{"median": {1}}}}}]}})",
            day, day >= 6 ? 110 : 100)));
  }
  return words;
}

Outcome run_with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return run_program(words);
}

TEST(TrendCommand, NamesTheReportAndItsCommitInEveryFormat) {
  const ScratchDirectory scratch;
  const Words words = trend_of_a_step(scratch);
  for (const char* name : {"t.md", "t.html", "t.svg", "t.xml"}) {
    const Outcome outcome = run_with(words, {"-o", scratch.path(name)});
    EXPECT_EQ(outcome.exit_code, 1) << outcome.err;
    EXPECT_TRUE(contains(outcome.out, "day-6.json (commit 6abcdef012)")) << outcome.out;
    EXPECT_TRUE(contains(scratch.read(name), "commit 6abcdef012")) << name;
  }
  EXPECT_FALSE(contains(scratch.read("t.html"), "plugin:<a>"));
  EXPECT_TRUE(contains(run_with(words, {"--json"}).out, R"("began": 5)"));
}

TEST(TrendCommand, ExitsByItsFlags) {
  const ScratchDirectory scratch;
  const Words words = trend_of_a_step(scratch);
  const std::vector<std::pair<Words, int>> cases{
      {{"--as-given"}, 0},
      {{"--max-slowdown", "12%"}, 0},
      {{"--accept", "6abcdef"}, 0},
      {{"--accept", "6abcdef012", "--accept", "2abcdef012"}, 0},
      {{"--accept", scratch.path("./day-6.json")}, 0},
      {{"--accept", "5abcdef"}, 1},
      {{"--accept", "6"}, 2},
      {{"-o", scratch.path("day-1.json")}, 2},
      {{scratch.write("cut.json", "{")}, 2},
  };
  for (const auto& [flags, exit_code] : cases)
    EXPECT_EQ(run_with(words, flags).exit_code, exit_code) << flags.back();
}

TEST(Labels, AreSavedShownAndKeptApartByCommit) {
  const ScratchDirectory scratch;
  const auto run = [&](const std::string& name, const Words& more) {
    return run_with(
        {"run", "--device", "cpu", "--m", "1,2", "--n", "128", "--k", "128", "-o", scratch.path(name)}, more);
  };
  const Outcome first = run("1.json", {"--shard", "1/2", "--label", "commit=aaa", "--label", "job=a=1,b"});
  ASSERT_EQ(first.exit_code, 0) << first.err;
  EXPECT_TRUE(contains(first.out, "commit aaa; job a=1,b;")) << first.out;
  EXPECT_EQ(run("1.json", {"--shard", "1/2", "--resume", "--label", "commit=bbb"}).exit_code, 2);

  const Words merge{"report", scratch.path("1.json"), scratch.path("2.json"), "--json"};
  ASSERT_EQ(run("2.json", {"--shard", "2/2", "--label", "commit=bbb"}).exit_code, 0);
  EXPECT_TRUE(contains(run_program(merge).err, "different commits"));
  ASSERT_EQ(run("2.json", {"--shard", "2/2", "--label", "commit=aaa", "--label", "job=2"}).exit_code, 0);
  const std::string merged = run_program(merge).out;
  EXPECT_TRUE(contains(merged, R"("commit": "aaa")")) << merged;
  EXPECT_FALSE(contains(merged, R"("job")"));

  const Outcome gated =
      run("3.json", {"--baseline", scratch.write("all.json", merged), "--label", "commit=bbb"});
  EXPECT_TRUE(contains(gated.out, "Baseline: commit aaa.")) << gated.out;
  for (const char* label : {"commit", "commit=", "=a", "a=\xff"})
    EXPECT_EQ(run("4.json", {"--label", label}).exit_code, 2) << label;
  EXPECT_EQ(run("4.json", {"--label", "a=1", "--label", "a=2"}).exit_code, 2);
}

}  // namespace
}  // namespace fp8bench::test
