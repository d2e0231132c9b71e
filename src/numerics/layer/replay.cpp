#include "numerics/layer/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/layer/bound.hpp"
#include "numerics/layer/faults.hpp"

namespace fp8bench {
namespace {

using Tokens = std::vector<std::int32_t>;

// As many as can be replayed quickly. The furthest off take turns with the first, since a fault may touch
// only a few tokens, or all alike.
Tokens tokens_to_replay(Backend& backend, const LayerInputs& inputs, const Matrix& ideal, const Matrix& out) {
  constexpr double kMostProducts = 0x1p27, kMostWeights = 0x1p26;
  constexpr std::size_t kLeastTokens = 2, kMostTokens = 128;
  const std::vector<double> errors = relative_errors(backend, out, ideal);
  Tokens in_order;
  for (std::int32_t token = 0; token < std::ssize(errors); ++token) {
    if (std::isfinite(errors[token])) in_order.push_back(token);
  }
  Tokens by_error = in_order;
  std::ranges::stable_sort(by_error, std::greater(), [&](std::int32_t token) { return errors[token]; });
  const ExpertMatrices& expert = inputs.weights.front();
  const auto weights = static_cast<double>(expert.gate_up.values.size() + expert.down.values.size());
  std::set<std::int32_t> chosen;
  Tokens tokens;
  for (std::size_t turn = 0; turn < 2 * in_order.size() && tokens.size() < kMostTokens; ++turn) {
    const std::int32_t token = (turn % 2 == 0 ? by_error : in_order)[turn / 2];
    if (!chosen.insert(token).second) continue;
    tokens.push_back(token);
    const Routes routes = sort_picks(inputs.picks.of_tokens(tokens), static_cast<int>(inputs.weights.size()));
    const auto experts = static_cast<double>(std::set(routes.offsets.begin(), routes.offsets.end()).size());
    const bool is_enough =
        static_cast<double>(routes.rows()) * weights > kMostProducts || experts * weights > kMostWeights;
    if (is_enough && tokens.size() >= kLeastTokens) break;
  }
  return tokens;
}

// Some tokens' outputs, each divided by the size of its ideal one, so that all count alike.
using Direction = std::vector<double>;

double along(const Direction& left, const Direction& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

Direction operator-(Direction left, const Direction& right) {
  std::ranges::transform(left, right, left.begin(), std::minus());
  return left;
}

class LayerReplay {
 public:
  LayerReplay(Backend& backend, const LayerInputs& whole, const Tokens& tokens, const Matrix& model,
              const Matrix& out)
      : backend_(backend), tokens_{.tokens = tokens}, inputs_(whole), columns_(out.columns) {
    inputs_.picks = whole.picks.of_tokens(tokens);
    inputs_.x = kept_.emplace_back(gather(backend, whole.x, tokens_)).view;
    if (whole.fusion.residual)
      inputs_.residual = kept_.emplace_back(gather(backend, whole.residual, tokens_)).view;
    right_ = forward_from(backend, inputs_, LayerStage::start);
    units_.assign(tokens.size(), 1);
    ideal_ = direction(right_.out.view);
    for (std::size_t token = 0; token < units_.size(); ++token)
      units_[token] = std::sqrt(of_token(token, ideal_, ideal_));
    ideal_ = direction(right_.out.view);

    noises_ = {direction(gather(backend, model, tokens_).view) - ideal_};
    // An engine that quantizes as the model does shares its noise, which then need not count.
    error_ = direction(gather(backend, out, tokens_).view) - ideal_;
    if (const Direction from_model = error_ - noises_.front();
        along(from_model, from_model) < along(error_, error_))
      error_ = from_model;
    for (const float stretch : {1.09F, 1.30F, 1.54F, 1.83F}) {
      LayerInputs noisy = inputs_;
      noisy.flaws.noise_stretch = stretch;
      noises_.push_back(direction(forward_from(backend, noisy, LayerStage::start).out.view) - ideal_);
    }
  }

  std::optional<FoundFault> find(const Claim& claim, bool is_wrong) {
    constexpr double kLeastChange = 0.002;
    constexpr double kMostNoises = 2.5;  // that may be left once a fault is taken off
    const double deviations = is_wrong ? 2 : 5;
    const double size = along(ideal_, ideal_);
    double noise = 0;
    for (const Direction& each : noises_) noise = std::max(noise, along(each, each) / size);
    // A fault must explain more than a gain does, since most change the output's size.
    double least_left = along(error_, error_) - std::pow(along(error_, ideal_), 2) / size;
    std::optional<FoundFault> found;
    for (const auto& [fault, fusion, output] : replayed(layer_faults(backend_, inputs_, claim))) {
      const Direction line = output - ideal_;
      const double length = along(line, line), change = std::sqrt(length / size);
      const double place = along(error_, line) / length;
      const double left = along(error_, error_) + (1 - 2 * place) * length;
      const bool explains =
          left <= kMostNoises * kMostNoises * noise * std::max(along(output, output), size) &&
          (place < 1.5 || !is_wrong);
      if (!(change >= kLeastChange && place > 0.5 && left < least_left && explains &&
            place * length > deviations * deviation_along(line)))
        continue;
      least_left = left;
      found = {fault.cause,
               fmt::format("{}: that moves the output by {:.2g}%, and the result lies at {:.2f} on the line "
                           "from the right layer (0) to that one (1)",
                           fault.sentence, 100 * change, place),
               fusion};
    }
    return found;
  }

 private:
  struct Replayed {
    LayerFault fault;
    Fusion fusion;
    Direction output;
  };

  [[nodiscard]] std::vector<Replayed> replayed(const std::vector<LayerFault>& faults) const {
    std::vector<Replayed> all(faults.size());
    backend_.for_each(std::ssize(faults), [&](int64_t index) {
      const LayerFault& fault = faults[index];
      LayerInputs faulty = inputs_;
      const std::shared_ptr<const void> memory = fault.apply(faulty);
      all[index] = {fault, faulty.fusion,
                    direction(forward_from(backend_, faulty, fault.stage, right_).out.view)};
    });
    return all;
  }

  [[nodiscard]] Direction direction(const Matrix& outputs) const {
    const OwnedMatrix on_host = pick(backend_, outputs, Lattice::over(outputs.rows), Lattice::over(columns_));
    Direction values(outputs.size());
    for (int64_t at = 0; at < outputs.size(); ++at)
      values[at] = on_host.view.at(0, at) / units_[at / columns_];
    return values;
  }

  [[nodiscard]] double of_token(std::size_t token, const Direction& left, const Direction& right) const {
    const auto first = static_cast<int64_t>(token) * columns_;
    return std::inner_product(&left[first], &left[first] + columns_, &right[first], 0.0);
  }

  // Of a right result's product with the line. Noise need not point every way alike: a few large values may
  // carry it, or all tokens may share it. So this takes the largest of three estimates.
  [[nodiscard]] double deviation_along(const Direction& line) const {
    double shared = 0, by_token = 0, even = 0;
    for (const Direction& noise : noises_) {
      shared += std::pow(along(noise, line), 2);
      for (std::size_t token = 0; token < units_.size(); ++token) {
        by_token += std::pow(of_token(token, noise, line), 2);
        even += of_token(token, noise, noise) * of_token(token, line, line) / static_cast<double>(columns_);
      }
    }
    return std::sqrt(std::max({shared, by_token, even}) / static_cast<double>(noises_.size())) +
           kGainFloor / 4 * std::fabs(along(ideal_, line));
  }

  Backend& backend_;
  Routes tokens_;
  LayerInputs inputs_;
  int64_t columns_;
  std::vector<OwnedMatrix> kept_;
  LayerValues right_;
  std::vector<double> units_;
  Direction ideal_;
  Direction error_;
  std::vector<Direction> noises_;  // of right layers
};

}  // namespace

std::optional<FoundFault> find_layer_fault(Backend& backend, const LayerInputs& inputs, const Claim& claim,
                                           const Matrix& ideal, const Matrix& model, const Matrix& out,
                                           bool is_wrong) {
  const Tokens tokens = tokens_to_replay(backend, inputs, ideal, out);
  if (tokens.empty()) return std::nullopt;
  return LayerReplay(backend, inputs, tokens, model, out).find(claim, is_wrong);
}

}  // namespace fp8bench
