// What is decided without a GPU: which device, how to sample, and what the samples say.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/core/errors.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/device/power_meter.hpp"
#include "bench/runner/figures.hpp"
#include "edge_cases.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

std::string found(const GpuList& list, const std::string& selector) {
  try {
    return find_gpu(list, selector).info.name;
  } catch (const CannotRun& error) {
    return error.what();
  }
}

TEST(FindGpu, TakesAnIndexOrAUuidAndSaysWhyNot) {
  const GpuList list{{{0, {.name = "A100", .sm = 80, .uuid = "GPU-2aaa0000-0000"}},
                      {1, {.name = "H100", .sm = 90, .uuid = "GPU-2abc0000-0000"}},
                      {2, {.name = "L40S", .sm = 89, .uuid = "GPU-12345678-0000"}}}};
  for (const char* selector : {"1", "auto", "GPU-2abc0000-0000", "gpu-2AB", "MIG-2ab", "2ab"}) {
    EXPECT_EQ(found(list, selector), "H100") << selector;
  }
  EXPECT_EQ(found(list, "2"), "L40S");
  EXPECT_EQ(found(list, "12345678"), "L40S");
  EXPECT_TRUE(contains(found(list, "0"), "sm_89 or later"));
  EXPECT_TRUE(contains(found(list, "3"), "no device '3'; visible: 0 (A100"));
  EXPECT_TRUE(contains(found(list, "GPU-2a"), "could be any of"));
  EXPECT_TRUE(contains(found({{list.gpus[0]}}, "auto"), "sm_89 or later"));
  EXPECT_EQ(found({.why_none = "no driver"}, "0"), "no usable GPU: no driver");
}

TEST(Sampling, CopiesExceedThreeTimesTheCacheOrAreMarked) {
  constexpr int64_t kL2 = 50 << 20;
  for (const double bytes : {4e5, 1e6, 50.0 * (1 << 20), 150.0 * (1 << 20), 1e10}) {
    const Rotation rotation = plan_rotation(bytes, kL2, CacheState::cold);
    EXPECT_FALSE(rotation.cache_resident);
    EXPECT_GT(rotation.copies * bytes, 3 * kL2);
    EXPECT_LE((rotation.copies - 1) * bytes, 3 * kL2);
  }
  EXPECT_TRUE(plan_rotation(2e4, kL2, CacheState::cold).cache_resident);
  EXPECT_LT(plan_rotation(0, kL2, CacheState::cold).copies, 1000);
  EXPECT_EQ(plan_rotation(1e6, kL2, CacheState::warm).copies, 1);
}

TEST(Sampling, GraphsGrowByWholeTurnsUntilTheyAreLongEnough) {
  for (const int copies : {1, 7, 512}) {
    for (const double launch_us : {0.0, 1.5, 24.0, 5000.0}) {
      int launches = 0;
      int next = copies;
      for (int step = 0; step < 5 && next != launches; ++step) {
        launches = next;
        next = launches_to_fill(kGraphUs, launches, 4 + launches * launch_us, copies);
      }
      EXPECT_EQ(next, launches);
      EXPECT_EQ(launches % copies, 0);
      EXPECT_TRUE(launch_us == 0 || launches * launch_us > 0.85 * kGraphUs) << copies << " " << launch_us;
    }
  }
}

TEST(Sampling, TheOrderIsBalancedForPlaceAndPredecessor) {
  for (int count = 1; count <= 7; ++count) {
    std::vector<int> at_place(static_cast<std::size_t>(count) * count);
    std::vector<int> follows = at_place;
    for (int round = 0; round < 2 * count; ++round) {
      const std::vector<int> order = balanced_order(count, round);
      for (int place = 0; place < count; ++place) {
        ++at_place[order[place] * count + place];
        if (place > 0) ++follows[order[place] * count + order[place - 1]];
      }
    }
    EXPECT_EQ(std::count(at_place.begin(), at_place.end(), 2), count * count);
    EXPECT_EQ(std::count(follows.begin(), follows.end(), 2), count * (count - 1));
  }
}

TEST(Sampling, ARaceEndsOnceItIsSettledOrOutOfTime) {
  const TimingMethod method{.min_samples = 5, .max_time_s = 0.25};
  const Samples steady{{10, 10.01, 10.02, 9.99, 10, 10}, {}, 0.006};
  Samples noisy{{10, 12, 9, 11, 10, 13}, {}, 0.006};
  EXPECT_TRUE(needs_another_round(method, 4, {steady, steady}));
  EXPECT_TRUE(needs_another_round(method, 5, {steady, steady}));
  EXPECT_FALSE(needs_another_round(method, 6, {steady, steady}));
  EXPECT_TRUE(needs_another_round(method, 6, {steady, noisy}));
  EXPECT_TRUE(needs_another_round(method, 6, {steady, {}}));
  noisy.total_s = 0.3;
  EXPECT_FALSE(needs_another_round(method, 6, {steady, noisy}));
  EXPECT_TRUE(needs_another_round(method, 2, {steady, noisy}));
}

TEST(Sampling, ASustainedRunLastsThreeSecondsAndDropsItsStart) {
  EXPECT_TRUE(sustains_another_round({}, 2900, {{}, {}, 2.9}));
  EXPECT_FALSE(sustains_another_round({}, 3000, {{}, {}, 3.0}));
  EXPECT_TRUE(sustains_another_round({.max_time_s = 10}, 3000, {{}, {}, 3.0}));
  EXPECT_TRUE(sustains_another_round({.min_samples = 20}, 20, {{}, {}, 20.0}));
  const Samples run{{1, 1, 1, 4, 5, 6, 7, 8, 9}};
  EXPECT_EQ(thinned(settled_part(run), 3).launch_us, (std::vector<double>{4, 6, 8}));
  EXPECT_EQ(thinned(settled_part(run), 100).launch_us.size(), 6U);
}

TEST(Sampling, ASettledAloneTimeDoesNotOutvoteARestlessChainedOne) {
  const Samples calm{std::vector(20, 11.0)};
  const Samples restless{
      {10.4, 8.9, 8.8, 9.4, 9.8, 9.4, 9.5, 8.8, 9.8, 8.8, 9.8, 9.9, 9.6, 9.6, 9.9, 10, 10, 9.5, 9.7, 10.1}};
  EXPECT_TRUE(needs_another_round({}, 20, {restless, calm, calm}, {0, 0, 1}));
  EXPECT_FALSE(needs_another_round({}, 20, {restless, calm, calm}, {0, 1, 2}));
}

TEST(Sampling, AtTheCapItTakesWholeSeconds) {
  const auto goes_on = [](const TimingMethod& method, int rounds, double spent_s) {
    return steadies_another_round(method, rounds, {std::vector(rounds, 1.0)}, spent_s);
  };
  EXPECT_TRUE(goes_on({}, 900, 0.9));
  EXPECT_FALSE(goes_on({}, 1000, 1));
  EXPECT_TRUE(goes_on({.max_time_s = 1.5}, 1900, 1.9));
  EXPECT_TRUE(goes_on({}, 20, 1.4));
  EXPECT_FALSE(goes_on({}, 29, 2.03));
}

TEST(Sampling, FoldedSamplesDoNotDependOnThePhaseOfTheSwing) {
  for (const double phase : {0.0, 1.0, 2.5, 4.0}) {
    Samples swinging;
    for (int ms = 0; ms < 1000; ++ms)
      swinging.launch_us.push_back(390 + 45 * std::sin(phase + ms * M_PI / 500));
    const Samples means = folded(swinging, 20);
    ASSERT_EQ(means.launch_us.size(), 20U);
    for (const double mean : means.launch_us) EXPECT_NEAR(mean, 390, 0.01);
  }
  EXPECT_EQ(folded({{1, 2, 3}}, 2).launch_us, (std::vector<double>{2, 2}));
}

TEST(Sampling, TheCapShowsInTheClockAndAnInterruptionInAJump) {
  EXPECT_TRUE(clock_is_held_down({{}, {1540, 1290, 1280}}, 1980));
  EXPECT_FALSE(clock_is_held_down({{}, {1750, 1290, 1760}}, 1980));
  EXPECT_FALSE(clock_is_held_down({{}, {1380, 1390}}, 1410));
  EXPECT_FALSE(clock_is_held_down({}, 1980));
  EXPECT_TRUE(ends_in_jump({{11, 11, 16}}));
  EXPECT_FALSE(ends_in_jump({{16, 11, 12}}) || ends_in_jump({{11}}));
}

TEST(Sampling, SharesAClockAtTheCapOnlyBetweenGraphsOfOneSpeed) {
  EXPECT_TRUE(may_share_a_clock({{{170, 200, 230}}}));
  EXPECT_TRUE(may_share_a_clock({{{170, 200, 230}}, {{168, 198, 228}}}));  // whatever the clock's swing
  EXPECT_FALSE(may_share_a_clock({{{14.7, 14.8, 14.6}}, {{16.0, 16.1, 15.9}}}));
}

TEST(PowerMeter, GoesByTheCountersMovesNotByItsReadings) {
  // 500 W, then 700 W from 0.3 s on; the counter moves every 0.1 s.
  std::vector<EnergyReading> readings;
  for (int centis = 3; centis < 98; ++centis) {
    const int moves = centis / 10;
    readings.push_back({centis / 100.0, 50.0 * std::min(moves, 3) + 70.0 * std::max(moves - 3, 0)});
  }
  EXPECT_NEAR(mean_watts(readings, 0.33).value_or(0), 700, 1e-6);
  EXPECT_FALSE(mean_watts(readings, 0.85));
}

TEST(Sampling, CandidatesAreRankedDespiteDriftAndAnOutlier) {
  const std::vector<Samples> samples = {{{12, 24, 36}}, {{10.2, 20.4, 30.6}}, {{10, 20, 90}}};
  EXPECT_EQ(fastest_first(samples), (std::vector<std::size_t>{2, 1, 0}));
  EXPECT_EQ(count_close_leaders(samples), 2U);
}

const Gpu kH100{.info = {.sm = 90, .sm_count = 132, .ceilings = Ceilings{1600, 3200}},
                .limits = {.peak_memory_gbps = 3352},
                .max_sm_clock_mhz = 1980};

Row timed_row(double us, const Work& work, bool from_memory = true) {
  Row row;
  add_figures(row, {{us, us, 10 * us}, {1500, 1400, 1600}}, work, from_memory, kH100);
  return row;
}

TEST(Figures, FollowFromTheMedianAndTheCeilings) {
  Row row = timed_row(100, {8e10, 8e7});
  EXPECT_EQ(row.tflops, 800);
  EXPECT_EQ(row.gbps, 800);
  EXPECT_EQ(row.sm_clock_mhz, 1500);
  EXPECT_EQ(row.roofline_share, 0.5);
  EXPECT_TRUE(row.verdict.notes.empty());
  add_speedup(row, {{1, 2, 4}}, {{1.5, 3, 4}});
  EXPECT_EQ(row.speedup, 1.5);

  const Row quantizer = timed_row(100, {0, 2.4e8});
  EXPECT_FALSE(quantizer.tflops);
  EXPECT_EQ(quantizer.roofline_share, 0.75);

  EXPECT_FALSE(timed_row(1, {60, 62, /*fp8=*/false}).roofline_share);
}

TEST(Figures, ARateOverTheHardwaresLimitIsFlagged) {
  EXPECT_EQ(timed_row(1, {2.1e9, 1}).verdict.notes.size(), 0U);
  EXPECT_EQ(timed_row(1, {2.2e9, 1}).verdict.notes.size(), 1U);
  EXPECT_EQ(timed_row(1, {0, 3.4e6}).verdict.notes.size(), 1U);
  EXPECT_EQ(timed_row(1,
                      {
                          .bytes = 3.4e6,
                      },
                      false)
                .verdict.notes.size(),
            0U);
}

TEST(CublasLtRules, RestateWhatTheyCanAndNameWhatTheyCannot) {
  EXPECT_EQ(restate_for_cublaslt(product_of(gemm_case(10, 128, 128, Granularity::block))).m(), 12);
  Case spec = gemm_case(10, 128, 128);
  spec.weight_granularity = Granularity::row;
  EXPECT_EQ(restate_for_cublaslt(product_of(spec)).m(), 10);
  EXPECT_EQ(restate_for_cublaslt(product_of(spec)).x.scaling, kPerRow);

  EXPECT_EQ(cublaslt_refusal(product_of(spec)), "");
  EXPECT_TRUE(contains(cublaslt_refusal(product_of(gemm_case(1, 128, 24))), "K to be a multiple of 16"));
  EXPECT_TRUE(contains(cublaslt_refusal(product_of(gemm_case(1, 12, 16))), "N to be a multiple of 8"));
  spec.row_padding = 8;
  EXPECT_TRUE(contains(cublaslt_refusal(product_of(spec)), "16 bytes"));
  spec.format = spec.weight_format = Fp8Format::e5m2;
  EXPECT_TRUE(contains(cublaslt_refusal(product_of(spec)), "e5m2"));
}

TEST(CublasLtRules, TilesThatHangAreLeftOutOnlyWhereTheyDo) {
  Product problem = product_of(gemm_case(240, 592, 640, Granularity::row));
  const CublasLtConfig hanging{.algo = 66, .tile = 57, .option = 4};
  EXPECT_FALSE(may_hang(problem, hanging));
  problem.adds = true;
  EXPECT_TRUE(may_hang(problem, hanging));
  EXPECT_FALSE(may_hang(problem, {.algo = 66, .tile = 20, .option = 7}));
  problem.w.scaling = kPerTensor;
  EXPECT_FALSE(may_hang(problem, hanging));
}

TEST(Sampling, PowerIsProbedWhereArithmeticCanReachTheCap) {
  const auto of_gemm = [](double m, double n, double k) {
    return may_reach_cap(2 * m * n * k, (m + n) * k + 2 * m * n);
  };
  EXPECT_TRUE(of_gemm(64, 4096, 7168));
  EXPECT_TRUE(of_gemm(4096, 1024, 512));
  EXPECT_FALSE(of_gemm(16, 7168, 16384));
  EXPECT_FALSE(of_gemm(256, 256, 256));
  EXPECT_FALSE(may_reach_cap(0, 1e9));
}

TEST(Sampling, OnlyAFreshReadingAtTheLimitShowsTheCap) {
  EXPECT_TRUE(shows_power_limit(0.15, 775, 700));
  EXPECT_FALSE(shows_power_limit(0.05, 775, 700));
  EXPECT_FALSE(shows_power_limit(0.15, 658, 700));
  EXPECT_FALSE(shows_power_limit(0.15, std::nullopt, 700));
  EXPECT_FALSE(shows_power_limit(0.15, 775, std::nullopt));
}

TEST(StepTimes, AddUpToTheWholeAndAreNeverNegative) {
  // These were measured at twice the clock, and the second end was a stray.
  const std::vector<StepTime> ends{{"a", 2}, {"b", 7}, {"c", 6}, {"d", 8}};
  EXPECT_EQ(shares_of(16, ends), (std::vector<StepTime>{{"a", 4}, {"b", 8}, {"c", 0}, {"d", 4}}));
}

}  // namespace
}  // namespace fp8bench::test
