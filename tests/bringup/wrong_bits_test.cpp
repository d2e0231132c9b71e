// The memory test and the other loads, from what the GPU counted to the verdict.
#include <gtest/gtest.h>

#include <random>

#include "bringup/recorded.hpp"
#include "commands/bringup/attribution.hpp"
#include "commands/bringup/metrics.hpp"
#include "commands/bringup/other_loads.hpp"
#include "commands/bringup/timetable.hpp"
#include "support/program.hpp"

namespace fp8bench::bringup {
namespace {

NodeReport covered_node() {
  NodeReport report = recorded_node();
  report.memory_share = 0.9;
  report.gpus[0].memory_tested_bytes = 76'000'000'000;
  report.gpus[0].memory = {.sweeps = 20};
  report.gpus[0].loads = {{.name = "decode", .passes = 800}, {.name = "pulses", .passes = 80}};
  return report;
}

Check check_after_saving(const NodeReport& report, const std::string& name) {
  NodeReport saved = node_from_json(to_json(report), "a file");
  judge_again(saved);
  return check_named(saved.gpus[0].checks, name);
}

TEST(WrongBits, NeighbouringPagesMakeOneRange) {
  std::vector<PageErrors> pages(40);
  pages[1] = {2, 8, kPageBytes - 4, 0x1};
  pages[2] = {1, kPageBytes - 16, 16, 0x80};
  for (int page = 4; page < 40; page += 4) pages[page] = {1, kPageBytes, 0, 0x2};
  NodeReport report = covered_node();
  report.gpus[0].memory = trace_memory_errors(pages);
  const Check check = check_after_saving(report, "memory");
  EXPECT_EQ(check.status, CheckStatus::fail);
  EXPECT_PRED2(test::contains, check.detail,
               "bytes 4194296 to 4194323 (bits 0x00000081 of a word, 3 times), ");
  EXPECT_PRED2(test::contains, check.detail, "2 more places");
  EXPECT_TRUE(digest_of(report, "").gpus[0].gave_wrong_bits);
  EXPECT_PRED2(test::contains, to_metrics(report), R"(part="memory",uuid="GPU-node-0"} 12)");
}

TEST(WrongBits, AFlippedBitThatIsNotFoundFails) {
  NodeReport report = covered_node();
  EXPECT_EQ(check_after_saving(report, "memory").status, CheckStatus::pass);
  report.injection.memory_offset = 60'000'000'000;
  EXPECT_EQ(check_after_saving(report, "injection").status, CheckStatus::fail);
  report.gpus[0].memory = {.wrong_words = 1, .faults = {{60'000'000'000, 60'000'000'003, 1, 1}}};
  EXPECT_EQ(check_after_saving(report, "injection").status, CheckStatus::pass);
}

TEST(WrongBits, MemoryThatAnotherProgramHoldsIsNoPass) {
  NodeReport report = covered_node();
  EXPECT_EQ(check_after_saving(report, "memory_coverage").status, CheckStatus::pass);
  report.gpus[0].memory_tested_bytes = 8'000'000'000;
  EXPECT_EQ(check_after_saving(report, "memory_coverage").status, CheckStatus::warn);
  report.memory_share = 0.1;
  EXPECT_EQ(check_after_saving(report, "memory_coverage").status, CheckStatus::pass);
}

TEST(WrongBits, NameTheirLoadAndTheirSm) {
  NodeReport report = covered_node();
  EXPECT_EQ(check_after_saving(report, "other_loads").status, CheckStatus::pass);
  LoadResult& pulses = report.gpus[0].loads[1];
  pulses.first_pass = Status::skip;
  EXPECT_EQ(check_after_saving(report, "other_loads").status, CheckStatus::undecided);
  pulses.first_pass = Status::fail;
  EXPECT_EQ(check_after_saving(report, "other_loads").status, CheckStatus::fail);
  pulses = {.name = "pulses", .passes = 80, .mismatches = 3, .faulty_sm = 9};
  EXPECT_EQ(check_after_saving(report, "other_loads").detail,
            "under the load `pulses`, SM 9 is faulty (3 words wrong in 80 passes)");
  EXPECT_TRUE(digest_of(report, "").gpus[0].gave_wrong_bits);
}

TEST(WrongBits, ExclusionFindsAnSmThatOftenErrsAndBlamesNoneForTheRest) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto trace = [&](std::optional<int> faulty, double chance) {
    int trials = 0;
    const auto goes_wrong = [&](const std::vector<bool>& held) {
      return !(faulty && held[*faulty]) && std::bernoulli_distribution(chance)(random);
    };
    return find_sm_by_exclusion(132, goes_wrong, [&] { return ++trials < 1000; });
  };
  int blamed_by_chance = 0;
  for (int sm = 0; sm < 132; ++sm) {
    EXPECT_EQ(trace(sm, 0.2), sm);
    blamed_by_chance += trace(std::nullopt, 0.2) ? 1 : 0;
  }
  EXPECT_LE(blamed_by_chance, 6);
  EXPECT_EQ(trace(5, 0), std::nullopt);
}

TEST(WrongBits, EveryRunHasInterludesWithNewDataAndEndsInTheBurn) {
  for (const auto& [duration_s, expected] : {std::pair{0.5, 1}, {5.0, 1}, {60.0, 3}, {3600.0, 180}}) {
    const Timetable timetable(duration_s);
    int interludes = 0;
    for (int second = 1; second <= std::max(timetable.burn_s() - 3, 1.0); ++second)
      interludes += timetable.is_interlude_due(second, interludes) ? 1 : 0;
    EXPECT_EQ(interludes, expected) << duration_s;
  }
  for (const int sm : {89, 90, 120}) {
    for (const OtherLoad& load : other_loads(sm, 4'000'000'000)) EXPECT_EQ(load.spec.seed, 4'000'000'000);
  }
}

}  // namespace
}  // namespace fp8bench::bringup
