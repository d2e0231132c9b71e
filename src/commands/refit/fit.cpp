// What counts is the pick, but its time is a step function of the constants. So the loss is that of a planner
// which picks at random, and favours low estimates strongly. Two small terms keep the fit sensible where the
// races say little: estimates should be near the times, and constants near where they started.
#include "commands/refit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/core/errors.hpp"
#include "base/os/parallel.hpp"
#include "commands/refit/constants.hpp"
#include "kernels/gemm/cost_model.hpp"

namespace fp8bench {
namespace {

constexpr double kPickSharpness = 60;  // an estimate that is 1/60 higher is picked 1/e as often
constexpr double kErrorWeight = 0.2;   // of the mean squared error of the estimates' logarithms
constexpr double kDriftWeight = 0.02;  // of the constants' squared logarithmic change, against one race
constexpr int kSteps = 60;
constexpr double kFirstStep = 0.08;  // in a constant's logarithm
constexpr std::size_t kFolds = 4;

double estimate_us(const Race& race, const Race::Entry& entry, const CostConstants& constants) {
  return estimated_time_us(entry.variant, race.problem, race.device, constants);
}

double loss_in(const Race& race, const CostConstants& constants) {
  constexpr double kLeastUs = 0.1;  // a trial's savings may exceed its costs
  const double best_us = race.entries.front().time_us;
  double odds = 0, regret = 0, weights = 0, error = 0;
  for (const Race::Entry& entry : race.entries) {
    const double behind = std::log(entry.time_us / best_us);
    const double estimate = std::log(std::max(estimate_us(race, entry, constants), kLeastUs) / best_us);
    const double chance = std::exp(-kPickSharpness * std::clamp(estimate, -10.0, 10.0));
    odds += chance;
    regret += chance * behind;
    // Slow variants need only be known to be slow.
    const double weight = std::exp(-4 * behind);
    weights += weight;
    error += weight * (estimate - behind) * (estimate - behind);
  }
  return regret / odds + kErrorWeight * error / weights;
}

// `drift` holds the logarithm of each constant over its start.
CostConstants drifted(const CostConstants& start, const ConstantList& drift) {
  ConstantList values = list_of(start);
  for (std::size_t index = 0; index < values.size(); ++index) values[index] *= std::exp(drift[index]);
  return constants_of(values);
}

ConstantList slopes_at(const std::vector<Race>& races, const CostConstants& start,
                       const ConstantList& drift) {
  constexpr double kNudge = 1e-5;
  const auto loss_at = [&](const ConstantList& trial) {
    const CostConstants constants = drifted(start, trial);
    double loss = 0;
    for (const Race& race : races) loss += loss_in(race, constants);
    return loss;
  };
  const double loss = loss_at(drift);
  ConstantList slopes{};
  for (std::size_t index = 0; index < drift.size(); ++index) {
    ConstantList nudged = drift;
    nudged[index] += kNudge;
    slopes[index] = (loss_at(nudged) - loss) / kNudge + 2 * kDriftWeight * drift[index];
  }
  return slopes;
}

}  // namespace

double pick_over_best(const Race& race, const CostConstants& constants) {
  // Of equal estimates it takes the slower, so that no tie flatters the planner.
  const auto pick =
      std::min_element(race.entries.rbegin(), race.entries.rend(), [&](const auto& left, const auto& right) {
        return estimate_us(race, left, constants) < estimate_us(race, right, constants);
      });
  return pick->time_us / race.entries.front().time_us;
}

// Resilient propagation: only a slope's sign is used. A step grows while that holds, and halves when it
// turns.
CostConstants fit_constants(const std::vector<Race>& races, const CostConstants& start) {
  ConstantList drift{}, last_slopes{}, steps;
  steps.fill(kFirstStep);
  for (int step = 0; step < kSteps; ++step) {
    const ConstantList slopes = slopes_at(races, start, drift);
    for (std::size_t index = 0; index < drift.size(); ++index) {
      const double agreement = slopes[index] * last_slopes[index];
      if (agreement != 0) steps[index] = std::min(steps[index] * (agreement > 0 ? 1.2 : 0.5), 2 * kFirstStep);
      last_slopes[index] = agreement < 0 ? 0 : slopes[index];
      if (last_slopes[index] != 0) drift[index] -= std::copysign(steps[index], slopes[index]);
    }
  }
  return rounded(drifted(start, drift));
}

std::vector<double> held_out_picks(const std::vector<Race>& races, const CostConstants& start) {
  std::map<std::pair<int64_t, int64_t>, std::size_t> fold_of_shape;
  std::vector<std::size_t> folds;
  folds.reserve(races.size());
  for (const Race& race : races) {
    const std::size_t next = fold_of_shape.size() % kFolds;
    folds.push_back(fold_of_shape.try_emplace({race.problem.n(), race.problem.k()}, next).first->second);
  }
  if (fold_of_shape.size() < 2)
    throw InputError("all races have the same N and K, so none can be held out to try the fit on");

  std::vector<CostConstants> fits(std::min(kFolds, fold_of_shape.size()));
  in_parallel(std::ssize(fits), [&](std::size_t fold) {
    std::vector<Race> others;
    for (std::size_t index = 0; index < races.size(); ++index) {
      if (folds[index] != fold) others.push_back(races[index]);
    }
    fits[fold] = fit_constants(others, start);
  });
  std::vector<double> picks;
  picks.reserve(races.size());
  for (std::size_t index = 0; index < races.size(); ++index)
    picks.push_back(pick_over_best(races[index], fits[folds[index]]));
  return picks;
}

}  // namespace fp8bench
