// The search of cuBLASLt's configurations, on a made-up library, and the memory of its winners.
#include "bench/contenders/cublaslt/search.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <functional>
#include <numeric>
#include <set>
#include <thread>

#include "bench/contenders/cublaslt/choice.hpp"
#include "contenders/asked.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

constexpr CublasLtConfig kUsual{66, 20, 36, 4, 0, 4};
constexpr CublasLtConfig kBest{66, 77, 36, 5, 0, 3};

// Times grow with the distance from kBest. Odd tiles take only odd options.
class MadeUpLibrary : public CublasLtChoices, public Trials {
 public:
  [[nodiscard]] std::vector<CublasLtConfig> suggested() const override { return {kUsual}; }
  [[nodiscard]] std::vector<CublasLtFamily> families() const override {
    std::vector<int> tiles(200);
    std::iota(tiles.begin(), tiles.end(), 1);
    return {{35, tiles, {1}, 2}, {66, tiles, {36}, 7}};
  }
  [[nodiscard]] bool accepts(const CublasLtConfig& config) const override {
    return config.algo == 66 && config.option % 2 == config.tile % 2 &&
           (config.splits == 1 || config.reduction == kFp32Reduction);
  }
  std::vector<double> time(const std::vector<CublasLtConfig>& configs) override {
    std::vector<double> times;
    for (const CublasLtConfig& config : configs) {
      EXPECT_TRUE(accepts(config)) << config_name(config);
      const int distance = 10 * std::abs(config.tile - kBest.tile) +
                           std::abs(config.cluster - kBest.cluster) + std::abs(config.option - kBest.option) +
                           std::abs(config.splits - best_splits);
      times.push_back(throws(config) ? HUGE_VAL : wrong(config) ? 1 : 100 + distance);
      ++timed;
    }
    return times;
  }
  bool is_right(const CublasLtConfig& config) override { return !wrong(config); }
  [[nodiscard]] double spent() const override { return timed / allowance; }

  std::vector<CublasLtConfig> search() { return search_configs(*this, *this); }

  using Test = std::function<bool(const CublasLtConfig&)>;
  Test wrong = [](const CublasLtConfig&) { return false; };
  Test throws = wrong;
  int best_splits = 1;
  double allowance = 1e9;
  int timed = 0;
};

TEST(CublasLtSearch, FindsTheBestOfThousandsInAFewHundredTrials) {
  MadeUpLibrary library;
  EXPECT_EQ(config_name(library.search().at(0)), config_name(kBest));
  EXPECT_LT(library.timed, 400);
  library.best_splits = 4;
  EXPECT_EQ(config_name(library.search().at(0)), config_name(kBest) + "_split4_reduction2");
}

TEST(CublasLtSearch, NoWrongOrThrowingConfigurationWinsHoweverFastItLooks) {
  MadeUpLibrary library;
  library.wrong = [](const CublasLtConfig& config) { return config.tile < 15 || config.cluster > 6; };
  library.throws = [](const CublasLtConfig& config) { return config.tile == 76 || config.option == 5; };
  const std::vector<CublasLtConfig> finalists = library.search();
  EXPECT_EQ(config_name(finalists.at(0)), config_name(kBest));
  for (const CublasLtConfig& config : finalists)
    EXPECT_FALSE(library.wrong(config) || library.throws(config)) << config_name(config);
  library.wrong = [](const CublasLtConfig&) { return true; };
  EXPECT_TRUE(library.search().empty());
}

TEST(CublasLtSearch, StopsAtItsAllowanceWithTheBestSoFar) {
  MadeUpLibrary library;
  library.allowance = 60;
  const CublasLtConfig winner = library.search().at(0);
  EXPECT_LT(library.timed, 80);
  EXPECT_GT(winner.tile, kUsual.tile);
  EXPECT_EQ(winner.cluster, kBest.cluster);
}

class CublasLtChoice : public testing::Test {
 protected:
  CublasLtChoice() {
    asked_.time = [this](const std::string& name) {
      return library_.time({parse_config_name(name).value()})[0];
    };
  }

  StepOffer choose() {
    asked_.trials = 0;
    const auto offer_of = [](const CublasLtConfig& config) { return StepOffer{config_name(config)}; };
    return choose_config({library_, offer_of, winners_, "problem"}, asked_.request());
  }

  MadeUpLibrary library_;
  Asked asked_;
  ScratchDirectory cache_;
  Winners winners_{cache_.path(), "gpu"};
};

TEST_F(CublasLtChoice, SearchesOnceUnlessDisturbedOrMisled) {
  asked_.disturbed = true;
  EXPECT_EQ(choose().variant, config_name(kBest));
  EXPECT_FALSE(winners_.find("problem"));
  asked_.disturbed = false;
  choose();
  const StepOffer remembered = choose();
  EXPECT_EQ(remembered.variant, config_name(kBest));
  EXPECT_EQ(asked_.trials, 0U);
  remembered.forget();
  asked_.racy = config_name(kBest);
  EXPECT_NE(choose().variant, config_name(kBest));
  EXPECT_GT(asked_.trials, 0U);
}

TEST_F(CublasLtChoice, ARightPinComesFirstAndTheHeuristicLast) {
  const std::string slow = "algo66_tile2_stages36_cluster2";
  asked_.pinned = slow;
  EXPECT_EQ(choose().variant, slow);
  asked_.right = [&](const std::string& name) { return name != slow; };
  EXPECT_EQ(choose().variant, config_name(kBest));

  asked_.right = [](const std::string&) { return false; };
  EXPECT_EQ(choose().variant, config_name(kUsual));
  EXPECT_EQ(choose().notes.size(), 1U);
  asked_.effort = Effort::time;
  asked_.method.cublaslt_search = false;
  EXPECT_TRUE(choose().notes.empty());
  EXPECT_EQ(asked_.trials, 0U);
}

TEST(CublasLtNames, GiveEverySettingAndReadBack) {
  const CublasLtConfig full{66, 20, 36, 4, 1, 7, 3, 2, 5};
  EXPECT_EQ(config_name(full), "algo66_tile20_stages36_cluster4_swizzle1_option7_split3_reduction2_inner5");
  for (const CublasLtConfig& config : {full, kUsual, CublasLtConfig{}})
    EXPECT_EQ(parse_config_name(config_name(config)), config);
  EXPECT_EQ(parse_config_name("algo66_tile20_stages36_cluster4_option4_split2"),
            (CublasLtConfig{66, 20, 36, 4, 0, 4, 2, kFp32Reduction}));
  for (const char* other :
       {"", "persistent-128x128", "algo", "algo66_tile", "algo66_tile20_x", "algo99999999999"})
    EXPECT_FALSE(parse_config_name(other)) << other;
}

TEST(CublasLtWinners, AreKeptBySetupAndProblem) {
  const ScratchDirectory cache;
  Winners(cache.path(), "NVIDIA H100/80 13.1").keep("a", kBest);
  const Winners same(cache.path(), "NVIDIA H100/80 13.1");
  EXPECT_EQ(same.find("a"), kBest);
  EXPECT_FALSE(same.find("b"));
  EXPECT_FALSE(Winners(cache.path(), "NVIDIA H100/80 13.2").find("a"));
  same.forget("a");
  EXPECT_FALSE(same.find("a"));

  const Product plain = product_of({.m = 4, .n = 16, .k = 16});
  std::vector problems(12, plain);
  problems[1].accumulate = Accumulate::fast;
  problems[2].bias = true;
  problems[3].batch_invariant = true;
  problems[4].out.type = Element::fp32;
  problems[5].w.scaling = kPerGroup;
  problems[6].w.scaling = {1, 32};
  problems[7].x.type = Element::e5m2;
  problems[8].x.type = Element::bf16;
  problems[9].w.strides.row = 32;
  problems[10].x.batches = 2;
  problems[11].x.aligned = false;
  std::set<std::string> keys;
  for (const Product& problem : problems) keys.insert(problem_key(problem));
  EXPECT_EQ(keys.size(), problems.size());
}

TEST(CublasLtWinners, ADamagedOrUnwritableCacheCostsOnlyTheWinner) {
  const ScratchDirectory cache;
  const Winners winners(cache.path(), "gpu");
  const std::string file = "fp8bench/cublaslt/gpu/a";
  winners.keep("a", kBest);
  for (const std::string& damage : {std::string(), std::string("algo66_tile7"), std::string(9000, '\0')}) {
    cache.write(file, damage);
    EXPECT_FALSE(winners.find("a"));
  }
  winners.forget("a");
  ASSERT_EQ(mkfifo(cache.path(file).c_str(), 0600), 0);
  EXPECT_FALSE(winners.find("a"));
  winners.keep("a", kBest);
  EXPECT_EQ(winners.find("a"), kBest);

  for (const std::string& folder : {cache.write("plain file", ""), std::string()}) {
    const Winners homeless(folder, "gpu");
    homeless.keep("a", kBest);
    EXPECT_FALSE(homeless.find("a"));
  }
}

TEST(CublasLtWinners, AReaderBesideAWriterSeesAWholeWinnerOrNone) {
  const ScratchDirectory cache;
  const Winners winners(cache.path(), "gpu");
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int turn = 0; turn < 50; ++turn) winners.keep("a", turn % 2 == 0 ? kUsual : kBest);
    done = true;
  });
  while (!done) {
    const CublasLtConfig found = winners.find("a").value_or(kBest);
    ASSERT_TRUE(found == kBest || found == kUsual) << config_name(found);
  }
  EXPECT_EQ(winners.find("a"), kBest);
}

}  // namespace
}  // namespace fp8bench::test
