// The Hopper GEMMs' plain half: tile order, K splits, shared memory and the planner.
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <stdexcept>

#include "dense_problems.hpp"
#include "kernels/gemm/cost_model.hpp"
#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

using test::dense_product;

Product random_gemm(std::mt19937& random) {
  const auto size = [&] { return 1 + static_cast<int64_t>(random() % (2U << random() % 16)); };
  const int64_t m = size(), n = size();
  Product problem = dense_product(m, n, 16 * size());
  const unsigned mode = random() % 3;
  if (mode == 1) problem.accumulate = Accumulate::fast;
  if (mode == 2) problem = dense_product(m, n, problem.k(), kPerGroup, kPerBlock);
  return problem;
}

GemmVariant planned(const Product& problem, const DeviceLimits& device = {}) {
  const Offer<GemmVariant> offer = gemm_offers(problem, device).front();
  EXPECT_EQ(offer.refusal, "");
  return offer.variant;
}

GemmVariant named(const std::string& name) {
  for (const auto& offer : gemm_offers({}, {})) {
    if (offer.variant.name == name) return offer.variant;
  }
  throw std::invalid_argument(name + " is no variant");
}

TEST(TileOrder, DividesExactlyUpToTheLargestNumber) {
  constexpr int kLargest = 0x7FFFFFFF;
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const int divisor = 1 + static_cast<int>(random() % (1U << random() % 31));
    const int multiple = kLargest / divisor * divisor;
    for (const int number :
         {0, divisor - 1, divisor, multiple - 1, multiple, kLargest, static_cast<int>(random() / 2)}) {
      ASSERT_EQ(Divisor(divisor).divide(number), number / divisor) << number << " / " << divisor;
    }
  }
}

TEST(TileOrder, VisitsEachTileOnce) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const int rows = 1 + static_cast<int>(random() % 40), columns = 1 + static_cast<int>(random() % 40);
    const TileOrder order(rows, columns, 1 + static_cast<int>(random() % rows));
    std::vector<int> visits(order.count());
    for (int position = 0; position < order.count(); ++position) {
      const TileIndex tile = order.at(position);
      ASSERT_TRUE(tile.row >= 0 && tile.row < rows && tile.column >= 0 && tile.column < columns);
      ++visits[tile.row * columns + tile.column];
    }
    ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), rows * columns);
  }
}

TEST(KSplits, TakeEachBlockOnceAndNoneIsEmpty) {
  for (int splits = 1; splits <= kMaxKSplits; ++splits) {
    for (const int k_blocks : {splits, splits + 1, 57, 1 << 23}) {
      EXPECT_EQ(k_split_begin(k_blocks, splits, 0), 0);
      EXPECT_EQ(k_split_begin(k_blocks, splits, splits), k_blocks);
      for (int split = 0; split < splits; ++split) {
        EXPECT_LT(k_split_begin(k_blocks, splits, split), k_split_begin(k_blocks, splits, split + 1));
      }
    }
  }
}

TEST(Schedule, FitsTheDeviceAndCoversTheOutput) {
  std::mt19937 random(3);
  const DeviceLimits device;
  for (int trial = 0; trial < 200; ++trial) {
    const Product problem = random_gemm(random);
    for (const auto& [variant, refusal] : gemm_offers(problem, device)) {
      if (!refusal.empty() || variant.kernel == GemmKernel::portable) continue;
      SCOPED_TRACE(variant.name);
      const Schedule schedule = schedule_for(variant, problem, device);
      const SharedLayout& shared = schedule.shared;
      ASSERT_LE(shared.bytes, device.shared_bytes_per_block);
      ASSERT_GE(shared.stages, 2);
      ASSERT_EQ(shared.results % 1024 + shared.scales % 128 + shared.vectors % 16 + shared.barriers % 8, 0);
      ASSERT_EQ(schedule.order.count(), ceil_div(problem.m(), variant.tile_m * variant.cluster_m) *
                                            ceil_div(problem.n(), variant.tile_n));
      const int splits = variant.arithmetic.k_splits;
      const int64_t last_run =
          int64_t{kTileK} * k_split_begin(static_cast<int>(problem.k_blocks()), splits, splits - 1);
      ASSERT_LE(last_run + schedule.head_bytes, problem.k());
      ASSERT_GE(shared.scales - shared.results, inbox_bytes(kTileShapes[variant.shape_index], splits));
      ASSERT_LE(shared.scrap + kTileShapes[variant.shape_index].math_threads() / 32 * shared.scrap_per_warp,
                shared.bytes);
      // Results may take the place of the stages only where no further tile is loaded.
      if (variant.kernel == GemmKernel::persistent && shared.results == 0) {
        ASSERT_LE(schedule.order.count() * variant.cluster_m, device.sm_count);
      }
    }
  }
}

TEST(Schedule, TakesLowBandsOnlyWhereWIsNotFetchedAgain) {
  const auto band = [](const std::string& name, const Product& problem) {
    return schedule_for(named(name), problem, {}).order.band_rows();
  };
  EXPECT_EQ(band("persistent-128x64", dense_product(768, 1280, 8192)), 4);  // all tiles at once
  EXPECT_EQ(band("persistent-128x128", dense_product(640, 3072, 8192)), 5);
  EXPECT_EQ(band("persistent-128x176", dense_product(4096, 2112, 7168)), 4);
  EXPECT_EQ(band("persistent-128x256", dense_product(4096, 32768, 512)), 32);  // the output displaces w
  EXPECT_EQ(band("persistent-128x256", dense_product(4096, 28672, 4096)), 16);
}

TEST(Schedule, StartsEarlyUnlessSmallTilesShareWOverALongK) {
  const auto starts_early = [](const std::string& name, const Product& problem) {
    return schedule_for(named(name), problem, {}).starts_early;
  };
  EXPECT_FALSE(starts_early("persistent-128x64", dense_product(512, 2048, 8192)));
  EXPECT_TRUE(starts_early("persistent-128x64", dense_product(512, 2048, 2048)));
  EXPECT_TRUE(starts_early("persistent-128x64", dense_product(128, 2048, 8192)));   // w is read once
  EXPECT_TRUE(starts_early("persistent-128x64", dense_product(4096, 2048, 8192)));  // many waves
  EXPECT_TRUE(starts_early("persistent-128x128", dense_product(512, 2048, 8192)));
}

TEST(Schedule, StartsNarrowTilesEarlyOnAnH200) {
  const auto starts_early = [](const std::string& name, double gbps) {
    return schedule_for(named(name), dense_product(256, 1024, 8192), {.peak_memory_gbps = gbps}).starts_early;
  };
  EXPECT_TRUE(starts_early("persistent-64x48", 4814));
  EXPECT_FALSE(starts_early("persistent-64x64", 4814));
  EXPECT_FALSE(starts_early("persistent-64x48", 3352));
}

TEST(Schedule, GivesCrowdedKSplitsAHeadWhereMemoryIsFaster) {
  const auto head = [](const std::string& name, int64_t n, double gbps) {
    return schedule_for(named(name), dense_product(16, n, 4096), {.peak_memory_gbps = gbps}).head_bytes;
  };
  EXPECT_EQ(head("lowlatency-16x64-split4", 6144, 4814), kHeadUnitBytes);  // four blocks on an SM
  EXPECT_EQ(head("lowlatency-16x64-split4", 6144, 3352), 0);
  EXPECT_EQ(head("lowlatency-16x64-split4", 6144, 0), 0);
  EXPECT_EQ(head("lowlatency-16x64", 32768, 4814), 0);
  EXPECT_EQ(head("lowlatency-16x64", 16384, 4814), kHeadUnitBytes);
  EXPECT_EQ(head("lowlatency-16x64", 8192, 4814), 2 * kHeadUnitBytes);
}

TEST(CostModel, ChargesForEnergyOnlyWhereThePowerBinds) {
  const auto slowdown = [](const Product& problem) {
    const GemmVariant variant = planned(problem);
    return estimated_time_us(variant, problem, {}) /
           estimated_time_us(variant, problem, {}, {.throttling = 0});
  };
  EXPECT_GT(slowdown(dense_product(8192, 8192, 8192)), 1.1);
  EXPECT_LT(slowdown(dense_product(1, 8192, 8192)), 1.01);
}

TEST(CostModel, CountsNoWorkForAWarpgroupWithoutRows) {
  const auto time = [](int64_t m) {
    return estimated_time_us(named("persistent-128x256"), dense_product(m, 65536, 8192), {});
  };
  EXPECT_LT(time(192), 0.95 * time(193));
}

TEST(GemmPlanner, ListsEveryVariantOnceWithThoseThatRunFirst) {
  std::mt19937 random(4);
  const std::size_t count = gemm_offers({}, {}).size();
  for (int trial = 0; trial < 50; ++trial) {
    const auto offers = gemm_offers(random_gemm(random), {});
    std::set<std::string> names;
    for (const auto& offer : offers) names.insert(offer.variant.name);
    EXPECT_EQ(names.size(), count);
    EXPECT_TRUE(std::is_partitioned(offers.begin(), offers.end(),
                                    [](const auto& offer) { return offer.refusal.empty(); }));
    EXPECT_NE(offers.front().variant.kernel, GemmKernel::portable);
  }
}

TEST(GemmPlanner, SplitsKForFewTilesUnlessRowsMustNotDependOnM) {
  Product problem = dense_product(8, 512, 16384);
  EXPECT_GT(planned(problem).arithmetic.k_splits, 1);
  for (int64_t m = 1; m < 5000; m *= 3) {
    problem = dense_product(m, 512, 16384);
    problem.batch_invariant = true;
    EXPECT_EQ(planned(problem).arithmetic, GemmArithmetic{});
  }
}

TEST(GemmPlanner, TakesWideTilesForLargeProblems) {
  const GemmVariant variant = planned(dense_product(8192, 8192, 8192));
  EXPECT_EQ(variant.kernel, GemmKernel::persistent);
  EXPECT_GE(variant.tile_m * variant.tile_n, 128 * 176);
}

TEST(GemmPlanner, ExpectsFasterMemoryToHelpOnlyWhereItBinds) {
  const auto gain = [](const Product& problem, double gbps) {
    const GemmVariant variant = planned(problem);
    return estimated_time_us(variant, problem, {}) /
           estimated_time_us(variant, problem, {.peak_memory_gbps = gbps});
  };
  EXPECT_GT(gain(dense_product(1, 16384, 16384), 4800), 1.2);
  EXPECT_LT(gain(dense_product(8192, 8192, 8192), 4800), 1.02);
  EXPECT_EQ(gain(dense_product(1, 16384, 16384), 0), 1);
}

// An H200 takes 10.9 microseconds in two rounds of lowlatency-96x64, and 7.7 with persistent-128x80.
TEST(GemmPlanner, AvoidsASecondRoundOfLowLatencyBlocks) {
  for (const Product& problem : {dense_product(96, 19456, 768), dense_product(72, 19456, 1024)})
    EXPECT_EQ(planned(problem, {.peak_memory_gbps = 4814}).kernel, GemmKernel::persistent);
}

TEST(GemmPlanner, UsesMoreSmsForFasterMemory) {
  const auto blocks = [](double gbps) {
    const GemmVariant variant = planned(dense_product(8, 5120, 5120), {.peak_memory_gbps = gbps});
    return ceil_div(5120, variant.tile_n) * variant.arithmetic.k_splits;
  };
  EXPECT_GT(blocks(4814), blocks(3352));
}

TEST(GemmPlanner, FallsBackToThePortableKernel) {
  Product unaligned = dense_product(64, 64, 128);
  unaligned.x.aligned = false;
  for (const Product& problem : {unaligned, dense_product(64, 64, 131), dense_product(0, 64, 128),
                                 dense_product(64, 64, 0), dense_product(0x7FFFFFFF, 16, 16)}) {
    EXPECT_EQ(planned(problem).name, "portable");
  }
  for (const int sm : {89, 100, 120})
    EXPECT_EQ(planned(dense_product(64, 64, 128), {.sm = sm}).name, "portable");
  EXPECT_NE(gemm_offers(dense_product(64, 64, 128), {.sm = 80}).front().refusal, "");
}

TEST(GemmPlanner, GivesE5m2AKernelThatIsCompiledForIt) {
  for (const int64_t m : {1, 4096}) {
    Product problem = dense_product(m, 4096, 4096);
    problem.w.type = Element::e5m2;
    const GemmVariant variant = planned(problem);
    EXPECT_TRUE(variant.arithmetic.instruction == Instruction::native &&
                kTileShapes[variant.shape_index].e5m2_operands > 0);
  }
}

}  // namespace
}  // namespace fp8bench
