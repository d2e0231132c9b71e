#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/catalog.hpp"
#include "kernels/quantize/plan.hpp"
#include "random_problems.hpp"

namespace fp8bench::test {
namespace {

using namespace quantizer;

Plan picked_plan(const QuantizeProblem& problem) {
  return plan_quantize(quantize_offers(problem, {}).front().variant.name, problem, {});
}

std::vector<Plan> offered_plans(const QuantizeProblem& problem) {
  std::vector<Plan> plans;
  for (const auto& offer : quantize_offers(problem, {})) {
    if (offer.refusal.empty()) plans.push_back(plan_quantize(offer.variant.name, problem, {}));
  }
  for (const auto& offer : dequantize_offers(problem, {})) {
    if (offer.refusal.empty()) plans.push_back(plan_dequantize(offer.variant.name, problem, {}));
  }
  return plans;
}

// How many threads take each vector of the matrix.
std::vector<int> coverage(const Plan& plan) {
  const Tiling& tiling = plan.tiling;
  const int elements = vector_elements(plan.problem.wide);
  const int64_t row_vectors = ceil_div(plan.problem.fp8.columns, elements);
  std::vector<int> takers(plan.problem.fp8.rows * row_vectors);
  for (unsigned tile = 0; tile < tiling.tiles(); ++tile) {
    for (int thread = 0; thread < tiling.threads; ++thread) {
      Position at = tiling.start(tiling.corner(tile), thread, elements);
      for (int vector = 0; vector < kThreadVectors; ++vector) {
        if (at.row < plan.problem.fp8.rows && at.column < plan.problem.fp8.columns) {
          ++takers[at.row * row_vectors + at.column / elements];
        }
        at = {at.row + tiling.row_step, at.column + tiling.column_step};
      }
    }
  }
  return takers;
}

TEST(QuantizePlan, ReadsTheInputOnceWhereABlockCanHoldWhatSharesAScale) {
  const std::pair<QuantizeProblem, Method> expected[] = {
      {dense_problem(16384, 7168, kPerRow), Method::held},
      {dense_problem(2, 32768, kPerRow), Method::held},
      {dense_problem(2, 32769, kPerRow), Method::two_pass},
      {dense_problem(2, 16385, kPerRow, WideType::fp32), Method::two_pass},
      {dense_problem(16384, 7168, kPerBlock), Method::held},
      {dense_problem(262141, 128, kPerGroup), Method::groups},
      {dense_problem(4, 8192, kPerTensor), Method::held},
      {dense_problem(5, 8192, kPerTensor), Method::resident},
      {dense_problem(16384, 7168, kPerTensor), Method::two_pass},
      {dense_problem(16384, 7168, kPerColumn), Method::strips},
      {dense_problem(2, 3, kPerColumn), Method::two_pass_columns},
  };
  for (const auto& [problem, method] : expected)
    EXPECT_EQ(picked_plan(problem).method, method) << describe(problem);

  QuantizeProblem given = dense_problem(16384, 7168, kPerTensor);
  given.static_scale = true;
  EXPECT_EQ(picked_plan(given).method, Method::given_scale);
  EXPECT_EQ(picked_plan(given).workspace_bytes, 0U);
}

TEST(QuantizePlan, StreamsWhereTheInputFitsInTheDevicesL2) {
  const auto pick = [](const QuantizeProblem& problem, int64_t l2_bytes) {
    return quantize_offers(problem, {.l2_bytes = l2_bytes}).front().variant.name;
  };
  constexpr int64_t kInputBytes = int64_t{4096} * 4096 * 2;
  for (const Scaling scaling : {kPerTensor, kPerColumn}) {
    QuantizeProblem problem = dense_problem(4096, 4096, scaling);
    problem.wide_stride += 8;  // which resident blocks do not take
    EXPECT_EQ(pick(problem, 2 * kInputBytes), "two-pass-streaming");
    EXPECT_EQ(pick(problem, kInputBytes - 1), scaling.is_tensor() ? "two-pass" : "strips");
    EXPECT_TRUE(plan_quantize("two-pass-streaming", problem, {}).streaming);
    EXPECT_FALSE(plan_quantize("two-pass", problem, {}).streaming);
  }
  EXPECT_EQ(pick(dense_problem(4096, 4096, kPerRow), kInputBytes), "one-pass");
}

TEST(QuantizePlan, EveryProblemHasAnOfferAndRefusalsComeLast) {
  const auto able = [](const auto& offer) { return offer.refusal.empty(); };
  const std::size_t catalog_size = quantize_offers({}, {}).size();
  Dice dice(1);
  for (int i = 0; i < 500; ++i) {
    const QuantizeProblem problem = random_quantize_problem(dice);
    const auto offers = quantize_offers(problem, {});
    ASSERT_EQ(offers.size(), catalog_size);
    EXPECT_TRUE(able(offers.front()) && std::is_partitioned(offers.begin(), offers.end(), able))
        << describe(problem);
    EXPECT_TRUE(able(dequantize_offers(problem, {}).front())) << describe(problem);
  }
}

TEST(QuantizePlan, IsMadeOnlyForAVariantThatIsOffered) {
  EXPECT_THROW(plan_quantize("one-pass", dense_problem(4, 96, kPerColumn), {}), std::invalid_argument);
  EXPECT_THROW(plan_dequantize("one-pass", dense_problem(4, 96, kPerRow), {}), std::invalid_argument);
}

TEST(QuantizePlan, EveryVectorHasOneThreadAndEveryBlockIsWholeWarps) {
  Dice dice(2);
  for (int i = 0; i < 150; ++i) {
    const QuantizeProblem problem = random_quantize_problem(dice);
    for (const Plan& plan : offered_plans(problem)) {
      const std::vector<int> takers = coverage(plan);
      EXPECT_EQ(std::count(takers.begin(), takers.end(), 1), std::ssize(takers)) << describe(problem);
      EXPECT_TRUE(plan.tiling.threads % 32 == 0 && plan.tiling.threads <= kMaxThreads) << describe(problem);
    }
  }
}

TEST(QuantizePlan, ResidentBlocksFitOnTheGpuAtOnce) {
  for (const DeviceLimits device :
       {DeviceLimits{}, DeviceLimits{.sm = 120, .sm_count = 20, .shared_bytes_per_block = 101376}}) {
    for (const int64_t rows : {1, 77, 1000, 4096, 9999}) {
      const Plan plan = plan_quantize("resident", dense_problem(rows, 4104, kPerTensor), device);
      EXPECT_LE(ceil_div(plan.tiling.tiles(), plan.rounds), static_cast<unsigned>(device.sm_count)) << rows;
      EXPECT_LT(plan.kept_rounds * plan.tiling.threads * kThreadVectors * kVectorBytes,
                device.shared_bytes_per_block)
          << rows;
    }
  }
}

TEST(QuantizePlan, AStripIsConvertedOnlyByBlocksThatStartAfterAllThatMeasureIt) {
  for (const int64_t rows : {0, 1, 100, 16384, 1000000}) {
    const Plan plan = plan_quantize("strips", dense_problem(rows, 4104, kPerColumn), {});
    EXPECT_GE(plan.lag, static_cast<int>(plan.teams_per_strip())) << rows;
  }
}

TEST(QuantizePlan, NoStepCutsAGroup) {
  Dice dice(3);
  for (int i = 0; i < 200; ++i) {
    QuantizeProblem problem = random_quantize_problem(dice);
    problem.fp8.scaling = dice.among({kPerGroup, Scaling{1, 64}, Scaling{1, 32}, kPerBlock});
    problem.fp8.scale_strides = {problem.fp8.grid().columns};
    problem.static_scale = false;
    const int64_t width = problem.fp8.scaling.columns;
    for (const Plan& plan : offered_plans(problem)) {
      EXPECT_EQ(plan.tiling.lanes * vector_elements(problem.wide) % width, 0) << describe(problem);
    }
  }
}

TEST(QuantizePlan, AnEmptyMatrixIsLaunchedOnlyForItsScales) {
  EXPECT_EQ(picked_plan(dense_problem(0, 64, kPerTensor)).tiling.tiles(), 1U);
  EXPECT_EQ(picked_plan(dense_problem(0, 64, kPerColumn)).tiling.tiles(), 1U);
  EXPECT_EQ(picked_plan(dense_problem(4, 0, kPerRow)).tiling.tiles(), 1U);
  EXPECT_EQ(picked_plan(dense_problem(0, 64, kPerRow)).tiling.tiles(), 0U);
  EXPECT_EQ(picked_plan(dense_problem(4, 0, kPerGroup)).tiling.tiles(), 0U);
}

TEST(QuantizePlan, TheLastTileOfAHugeMatrixReachesItsEnd) {
  for (const Scaling scaling : {kPerTensor, kPerRow, kPerColumn, kPerGroup, kPerBlock}) {
    for (const Position size : {Position{524289, 4096}, Position{19260817, 1}, Position{3, 2147483647}}) {
      for (const Plan& plan : offered_plans(dense_problem(size.row, size.column, scaling))) {
        const Position last = plan.tiling.corner(plan.tiling.tiles() - 1);
        EXPECT_EQ((plan.problem.fp8.rows - 1 - last.row) / plan.tiling.tile_rows, 0);
        EXPECT_EQ((plan.problem.fp8.columns - 1 - last.column) / plan.tiling.tile_columns, 0);
      }
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
