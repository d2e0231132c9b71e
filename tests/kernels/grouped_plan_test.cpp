#include <gtest/gtest.h>

#include "kernels/grouped/catalog.hpp"

namespace fp8bench {
namespace {

GroupedProblem grouped(int64_t n, int64_t k, double mean_rows = 8) {
  return {{.m = 64, .n = n, .k = k, .x_stride = k, .w_stride = k, .out_stride = n},
          8,
          ExpertLayout::packed,
          mean_rows};
}

std::string grouped_pick(const GroupedProblem& problem, const DeviceLimits& device = {}) {
  const Offer<GroupedVariant> first = grouped_offers(problem, device).front();
  return first.refusal.empty() ? first.variant.name : first.refusal;
}

TEST(GroupedPlan, MulticastsOnlyForManyRowsAndFewIdleBlocks) {
  EXPECT_EQ(grouped_pick(grouped(512, 256)), "grouped-192x128");
  EXPECT_EQ(grouped_pick(grouped(512, 256, 500)), "grouped-192x128-multicast");
  EXPECT_EQ(grouped_pick(grouped(384, 256, 500)), "grouped-192x128");
  EXPECT_EQ(grouped_pick(grouped(2880, 2880, 500)), "grouped-192x128-multicast");
}

TEST(GroupedPlan, ThePortableKernelTakesAllElse) {
  EXPECT_EQ(grouped_pick(grouped(192, 192), {.sm = 120}), "portable");
  EXPECT_EQ(grouped_pick(grouped(33, 64)), "portable");
  EXPECT_EQ(grouped_pick(grouped(64, 33)), "portable");
  GroupedProblem problem = grouped(64, 64);
  problem.gemm.out_type = WideType::fp32;
  EXPECT_EQ(grouped_pick(problem), "portable");
}

TEST(GroupedPlan, RefusesWhatNoLayoutCanHold) {
  GroupedProblem problem = grouped(64, 64);
  problem.experts = kMaxExperts + 1;
  EXPECT_EQ(grouped_pick(problem), "there must be from 1 to 1024 experts");
  problem.experts = 5;
  problem.layout = ExpertLayout::masked;
  EXPECT_EQ(grouped_pick(problem), "the masked layout needs equally many rows for each expert");
}

}  // namespace
}  // namespace fp8bench
