#include "bench/contenders/cublaslt/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

namespace fp8bench {
namespace {

using Configs = std::vector<CublasLtConfig>;

constexpr std::size_t kBatch = 16;
constexpr std::size_t kTilesRefined = 4;
constexpr std::size_t kFinalists = 6;
constexpr double kShareForTiles = 0.7;  // of the allowance
constexpr int kNoCluster = 2;           // CUBLASLT_CLUSTER_SHAPE_1x1x1
// Up to eight blocks: the powers of two, and then lines of 8, 3, 5 and 6 in both directions.
constexpr std::array kClusters = {2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 17, 18, 19, 32, 38, 41};
constexpr std::array kSplits = {2, 3, 4, 8};
constexpr std::array kOptions = {0, 1, 2, 3, 4, 5, 6, 7};

bool same_tile(const CublasLtConfig& a, const CublasLtConfig& b) {
  return std::tie(a.algo, a.tile, a.stages) == std::tie(b.algo, b.tile, b.stages);
}

Configs varied(CublasLtConfig config, int CublasLtConfig::*setting, std::span<const int> values) {
  Configs configs;
  for (const int value : values) {
    config.*setting = value;
    config.reduction = config.splits == 1 ? kNoReduction : kFp32Reduction;
    configs.push_back(config);
  }
  return configs;
}

class Search {
 public:
  Search(const CublasLtChoices& choices, Trials& trials) : choices_(choices), trials_(trials) {}

  Configs run() {
    measure(choices_.suggested(), 1);
    measure(one_of_each_tile(), kShareForTiles);
    const auto of_another_tile = [](const CublasLtConfig& config, const Configs& taken) {
      return std::none_of(taken.begin(), taken.end(), [&](auto& other) { return same_tile(config, other); });
    };
    for (const CublasLtConfig& leader : fastest_right(kTilesRefined, of_another_tile)) refine(leader);
    return fastest_right(kFinalists, [](const CublasLtConfig&, const Configs&) { return true; });
  }

 private:
  // The heuristic's own algorithm goes first, in case the allowance runs out.
  [[nodiscard]] Configs one_of_each_tile() const {
    const CublasLtConfig usual = choices_.suggested().front();
    std::vector<CublasLtFamily> families = choices_.families();
    std::stable_partition(families.begin(), families.end(),
                          [&](const CublasLtFamily& family) { return family.algo == usual.algo; });
    Configs configs;
    for (const CublasLtFamily& family : families) {
      for (const int tile : family.tiles) {
        for (const int stages : family.stages) {
          CublasLtConfig config{family.algo, tile, stages, usual.cluster == 0 ? 0 : kNoCluster};
          const int options = std::min(family.last_option, kOptions.back()) + 1;
          while (config.option < options && !choices_.accepts(config)) ++config.option;
          if (config.option < options) configs.push_back(config);
        }
      }
    }
    return configs;
  }

  void refine(CublasLtConfig best) {
    const auto of_this_tile = [&](const CublasLtConfig& config, const Configs&) {
      return same_tile(config, best) && config.splits == 1;
    };
    const auto improve = [&](int CublasLtConfig::*setting, std::span<const int> values) {
      measure(varied(best, setting, values), 1);
      if (const Configs found = fastest_right(1, of_this_tile); !found.empty()) best = found.front();
    };
    best.splits = 1;
    improve(&CublasLtConfig::option, kOptions);
    // A split and a cluster both spread a thin problem over more SMs, so the split is tried without one
    // first.
    measure(varied(best, &CublasLtConfig::splits, kSplits), 1);
    improve(&CublasLtConfig::cluster, kClusters);
    improve(&CublasLtConfig::option, kOptions);
    measure(varied(best, &CublasLtConfig::splits, kSplits), 1);
  }

  void measure(Configs configs, double until_spent) {
    std::erase_if(configs,
                  [&](auto& config) { return timed_.contains(config) || !choices_.accepts(config); });
    for (std::size_t first = 0; first < configs.size() && trials_.spent() < until_spent; first += kBatch) {
      const auto part = std::span(configs).subspan(first, std::min(kBatch, configs.size() - first));
      const std::vector<double> times = trials_.time({part.begin(), part.end()});
      for (std::size_t index = 0; index < part.size(); ++index) timed_[part[index]].time = times[index];
    }
  }

  // A check costs more than a rough time, so only those that could win are checked.
  template <class Wanted>
  Configs fastest_right(std::size_t count, const Wanted& wanted) {
    std::multimap<double, CublasLtConfig> by_time;
    for (const auto& [config, trial] : timed_) by_time.emplace(trial.time, config);
    Configs taken;
    for (const auto& [time, config] : by_time) {
      if (taken.size() == count || std::isinf(time)) break;
      if (!wanted(config, taken)) continue;
      std::optional<bool>& right = timed_.at(config).right;
      if (!right) right = trials_.is_right(config);
      if (*right) taken.push_back(config);
    }
    return taken;
  }

  struct Trial {
    double time = 0;
    std::optional<bool> right;
  };

  const CublasLtChoices& choices_;
  Trials& trials_;
  std::map<CublasLtConfig, Trial> timed_;
};

}  // namespace

std::vector<CublasLtConfig> search_configs(const CublasLtChoices& choices, Trials& trials) {
  return Search(choices, trials).run();
}

}  // namespace fp8bench
