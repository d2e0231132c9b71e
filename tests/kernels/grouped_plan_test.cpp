#include <gtest/gtest.h>

#include "dense_problems.hpp"
#include "kernels/grouped/catalog.hpp"

namespace fp8bench {
namespace {

GroupedProblem grouped(int64_t n, int64_t k, double mean_rows = 8) {
  Product product = test::dense_product(64, n, k);
  product.w = batched(product.w, 8);
  return {product, ExpertLayout::packed, mean_rows};
}

std::string grouped_pick(const GroupedProblem& problem, const DeviceLimits& device = {}) {
  const Offer<GroupedVariant> first = grouped_offers(problem, device).front();
  return first.refusal.empty() ? first.variant.name : first.refusal;
}

TEST(GroupedPlan, MulticastsOnlyForManyRowsAndFewIdleBlocks) {
  EXPECT_EQ(grouped_pick(grouped(512, 256)), "grouped-192x128");
  EXPECT_EQ(grouped_pick(grouped(512, 2048, 500)), "grouped-192x128-multicast");
  EXPECT_EQ(grouped_pick(grouped(384, 2048, 500)), "grouped-192x128");
  EXPECT_EQ(grouped_pick(grouped(2880, 2880, 500)), "grouped-192x128-multicast");
}

TEST(GroupedPlan, StagesItsStoresOnlyForManyRowsAndAShortK) {
  EXPECT_EQ(grouped_pick(grouped(384, 256, 2000)), "grouped-192x128-staged");
  EXPECT_EQ(grouped_pick(grouped(384, 256, 8)), "grouped-192x128");
}

TEST(GroupedPlan, OnlyWideTilesGather) {
  GroupedProblem problem = grouped(512, 256);
  problem.gathers = true;
  for (const Offer<GroupedVariant>& offer : grouped_offers(problem, {}))
    EXPECT_EQ(offer.refusal.empty(), offer.variant.name.starts_with("grouped-128x256")) << offer.variant.name;
}

TEST(GroupedPlan, ThePortableKernelTakesAllElse) {
  EXPECT_EQ(grouped_pick(grouped(192, 192), {.sm = 120}), "portable");
  EXPECT_EQ(grouped_pick(grouped(33, 64)), "portable");
  EXPECT_EQ(grouped_pick(grouped(64, 33)), "portable");
  GroupedProblem problem = grouped(64, 64);
  problem.gemm.out.type = Element::fp32;
  EXPECT_EQ(grouped_pick(problem), "portable");
}

TEST(GroupedPlan, RefusesWhatNoLayoutCanHold) {
  GroupedProblem problem = grouped(64, 64);
  problem.gemm.w.batches = kMaxExperts + 1;
  EXPECT_EQ(grouped_pick(problem), "w must have from 1 to 1024 experts or batches");
  problem.gemm.w.batches = 5;
  problem.layout = ExpertLayout::masked;
  EXPECT_EQ(grouped_pick(problem), "x has a batch for each expert in the masked layout, and in no other");
}

}  // namespace
}  // namespace fp8bench
