#include "numerics/layer/bound.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {
namespace {

// Limits, in standard deviations of the noise. The more places are tested, the more it takes.
constexpr double kElementDeviations = 8;
constexpr double kPickDeviations = 6;
// What roundings to a wide type can add, without averaging out.
constexpr double kPickFloor = 0.01;

using Figures = std::vector<double>;

Figures row_dots(Backend& backend, const Difference& left, const Difference& right,
                 const std::int32_t* left_rows = nullptr, bool of_squares = false) {
  const Memory found = backend.allocate(right.values.rows * sizeof(double));
  backend.run({RowDotJob{left, right, left_rows, of_squares, static_cast<double*>(found.get())}});
  return fetch<double>(backend, found.get(), right.values.rows);
}

class LayerBound {
 public:
  LayerBound(Backend& backend, const LayerInputs& inputs, const LayerValues& ideal, const Matrix& model,
             const Matrix& out)
      : backend_(backend),
        inputs_(inputs),
        routes_(inputs.routes()),
        ideal_(ideal),
        model_(model),
        out_(out),
        row_tokens_(put(backend, routes_.tokens)),
        sizes_(squares({ideal.out.view})),
        result_sizes_(squares({ideal.results.view})) {
    if (inputs.fusion.router_weight == RouterWeight::input) std::ranges::fill(routes_.weights, 1);
    measure_noise();
    coherent_ = common_share(ideal.out.view) > 0.25 || common_share(ideal.h.view) > 0.5;
    if (coherent_) allow_for_cancelling();
    measure_concentration();
    const auto distance = [&](const Matrix& center) { return mean_share(squares({out, center})); };
    near_model_ = distance(model) < distance(ideal.out.view);
    center_ = near_model_ ? model : ideal.out.view;
    errors_ = squares({out, center_});
    along_ = dots({out, center_}, {center_});
    center_sizes_ = squares({center_});
  }

  Verdict judge(bool poisoned) {
    Verdict verdict{.accuracy = Accuracy{.match = Match::bounded, .arithmetic = "bound on a whole layer"}};
    // The first to fail gives the reason, so the more telling ones lead.
    const std::string elements = wrong_elements(*verdict.accuracy, poisoned);
    const std::string gain = wrong_gain(verdict);
    if (!verdict.accuracy->cause.empty()) fail(verdict, gain);
    judge_picks(verdict);
    for (const std::string& reason : {elements, wrong_token(0), gain}) {
      if (!reason.empty()) fail(verdict, reason);
    }
    if (verdict.status == Status::fail) {
      verdict.accuracy->match = Match::none;
      verdict.accuracy->bound_width.reset();
      verdict.notes.clear();
    } else if (std::ranges::none_of(noise_, [](double noise) { return std::isfinite(noise); })) {
      leave_undecided(verdict, "undecided: every token's output is NaN or infinite, so no bound holds it");
    }
    return verdict;
  }

 private:
  [[nodiscard]] Figures dots(const Difference& left, const Difference& right,
                             const std::int32_t* left_rows = nullptr, bool of_squares = false) const {
    return row_dots(backend_, left, right, left_rows, of_squares);
  }

  [[nodiscard]] Figures squares(const Difference& values) const { return dots(values, values); }

  // A token that is NaN or infinite in the reference has no bound, and one of zeros no direction.
  [[nodiscard]] bool counts(std::size_t token) const {
    return std::isfinite(noise_[token]) && sizes_[token] > 0;
  }

  // The mean over the tokens of their figure over their squared size.
  [[nodiscard]] double mean_share(const Figures& figures) const {
    double sum = 0;
    for (std::size_t token = 0; token < figures.size(); ++token) {
      if (counts(token) && std::isfinite(figures[token])) sum += figures[token] / sizes_[token];
    }
    return sum / std::max(counted_, 1.0);
  }

  // A token's relative noise is what FP8 activations cost it in the model, and no less than they cost on
  // average.
  void measure_noise() {
    const Figures errors = noise_ = squares({model_, ideal_.out.view});
    for (std::size_t token = 0; token < errors.size(); ++token) counted_ += counts(token) ? 1 : 0;
    least_noise_ = std::max(std::sqrt(mean_share(errors)), half_ulp(inputs_.activations.fp8.type, 1) / 2);
    for (std::size_t token = 0; token < errors.size(); ++token) {
      if (counts(token)) noise_[token] = std::max(std::sqrt(errors[token] / sizes_[token]), least_noise_);
    }
  }

  // Of each row, the square of its sum over the sum of its squares.
  [[nodiscard]] Figures alignments(const Matrix& values) const {
    const auto one = put(backend_, std::vector{1.0F});
    Figures sums = dots({{one.get(), Element::fp32, values.rows, values.columns, 0, 0}}, {values});
    const Figures sizes = squares({values});
    for (std::size_t row = 0; row < sums.size(); ++row) sums[row] *= sums[row] / sizes[row];
    return sums;
  }

  // Weights whose mean is not zero give all of a token's values a common part, and so a common error, which
  // does not average out.
  [[nodiscard]] double common_share(const Matrix& values) const {
    Figures rows = alignments(values);
    std::erase_if(rows, [](double each) { return !std::isfinite(each); });
    return std::accumulate(rows.begin(), rows.end(), 0.0) /
           static_cast<double>(std::max<int64_t>(std::ssize(rows) * values.columns, 1));
  }

  // Such a part follows the sum of a GEMM's inputs. Where that cancels, its noise is large, and is one
  // number, which the model may have drawn small.
  void allow_for_cancelling() {
    const double of_a_value = half_ulp(inputs_.activations.fp8.type, 1) / 2;
    const Figures of_x = alignments(ideal_.x.view), of_h = alignments(ideal_.h.view);
    for (int64_t row = 0; row < routes_.rows(); ++row) {
      const std::int32_t token = routes_.tokens[row];
      const double alignment =
          std::max(smaller(of_x[token] / 4, of_h[row]), 1e-6);  // x's goes into gate and up
      if (counts(token)) noise_[token] = larger(noise_[token], of_a_value / std::sqrt(alignment));
    }
  }

  // The share of the noise's square that lies along the signal: 1 / n where n equal values carry that.
  void measure_concentration() {
    const auto of_rows = [&](const Matrix& values) {
      Figures found = dots({values}, {values}, nullptr, /*of_squares=*/true);
      const Figures sizes = squares({values});
      for (std::size_t row = 0; row < found.size(); ++row)
        found[row] = sizes[row] > 0 ? found[row] / sizes[row] / sizes[row] : 0;
      return found;
    };
    token_concentration_ = of_rows(ideal_.x.view);
    for (double& each : token_concentration_) each *= 2;  // x's gain goes into both gate and up
    row_concentration_ = of_rows(ideal_.h.view);
    if (coherent_) std::ranges::fill(row_concentration_, 1);
    const Figures of_x = token_concentration_;
    for (int64_t row = 0; row < routes_.rows(); ++row) {
      const std::int32_t token = routes_.tokens[row];
      const double share =
          std::min(std::pow(routes_.weights[row], 2) * result_sizes_[row] / sizes_[token], 1.0);
      if (counts(token)) token_concentration_[token] += share * share * row_concentration_[row];
      row_concentration_[row] += of_x[token];
    }
  }

  // The norm that a token's error may have. A common error is one draw, whose tail no average shortens.
  [[nodiscard]] double token_limit(std::size_t token) const {
    const double deviations = coherent_ ? kPickDeviations : 2 + 2 * std::sqrt(token_concentration_[token]);
    return deviations * noise_[token] * std::sqrt(sizes_[token]);
  }

  std::string wrong_elements(Accuracy& accuracy, bool poisoned) const {
    Figures limits(noise_.size());
    for (std::size_t token = 0; token < limits.size(); ++token)
      limits[token] =
          kElementDeviations * token_limit(token) / 2 / std::sqrt(static_cast<double>(out_.columns));
    const auto placed = put(backend_, limits);
    const RowLimitSurvey survey{center_, out_, placed.get(), 4 * least_noise_, poisoned};
    const Facts facts = backend_.run({survey});
    accuracy.checked = facts.checked;
    accuracy.non_finite = facts.non_finite;
    accuracy.mismatches = facts.misses.count;
    return facts.right() ? "" : diagnose_survey(backend_, survey, "elements");
  }

  // The first whose error is too large, once a `gain` is taken off.
  [[nodiscard]] std::string wrong_token(double gain) const {
    for (std::size_t token = 0; token < errors_.size(); ++token) {
      const double error = std::sqrt(
          std::max(errors_[token] - 2 * gain * along_[token] + gain * gain * center_sizes_[token], 0.0));
      if (!counts(token) || error <= token_limit(token) * std::max(1 + gain, 1.0)) continue;
      const double size = std::sqrt(sizes_[token]);
      return fmt::format("token {} is {:.3g}% off, where FP8 activations explain at most {:.3g}%", token,
                         100 * error / size, 100 * token_limit(token) / size);
    }
    return "";
  }

  // The noise along the output is estimated from the noise across it, which this result shows.
  std::string wrong_gain(Verdict& verdict) const {
    constexpr double kMostConcentration = 0.8;
    Figures across = errors_;
    double concentration = 0;
    for (std::size_t token = 0; token < across.size(); ++token) {
      if (!counts(token) || center_sizes_[token] == 0) continue;
      across[token] = std::max(across[token] - along_[token] * along_[token] / center_sizes_[token], 0.0);
      concentration += token_concentration_[token] / counted_;
    }
    if (counted_ == 0) return "";
    const double gain = mean_share(along_);
    const double along_share = std::min(concentration, kMostConcentration);
    const double noise = std::sqrt(mean_share(across) / (1 - along_share));
    const double model_gain = near_model_ ? 0 : mean_share(dots({model_, center_}, {center_}));
    GainEstimate& estimate = verdict.gain.emplace(
        GainEstimate{gain, coherent_ ? least_noise_ : noise * std::sqrt(along_share / counted_)});
    // Where one value carries a token, its rounding may leave no trace across the output. The model shows its
    // size.
    if (concentration > kMostConcentration) estimate.deviation += std::fabs(model_gain) / kGainDeviations;
    // `fast` sums shrink, and the ideal layer's do not.
    if (inputs_.accumulate == Accumulate::fast) estimate.shrinking = std::max(-model_gain, 0.0);
    std::string reason = judge_gain(verdict, estimate);
    // Most faults shrink the output on average. It is a gain only if that explains every token.
    if (!reason.empty() && wrong_token(gain).empty()) verdict.accuracy->cause = "gain";
    return reason;
  }

  // Finds the weight with which each expert's result has gone into its token's output.
  void judge_picks(Verdict& verdict) const {
    if (verdict.status != Status::pass || inputs_.norm_weight) return;
    const Figures errors = dots({out_, center_}, {ideal_.results.view}, row_tokens_.get());
    const Figures signals = dots({center_}, {ideal_.results.view}, row_tokens_.get());
    constexpr double kOverlap = 0.1;  // experts' results are not quite at right angles
    int64_t wrong = 0, worst = 0;
    double most = 1;
    for (int64_t row = 0; row < routes_.rows(); ++row) {
      const std::int32_t token = routes_.tokens[row];
      if (!counts(token) || result_sizes_[row] == 0) continue;
      const double deviation =
          noise_[token] * (std::fabs(signals[row]) * std::sqrt(row_concentration_[row]) +
                           std::sqrt(sizes_[token] * result_sizes_[row] / static_cast<double>(out_.columns)));
      const double excess =
          std::fabs(errors[row]) / (kPickFloor * std::fabs(signals[row]) + kPickDeviations * deviation);
      wrong += excess > 1 ? 1 : 0;
      if (excess > most) worst = row;
      most = std::max(most, excess);
    }
    if (wrong == 0) return;
    // It is the cause only if other weights leave no more than noise in that token.
    double left = errors_[routes_.tokens[worst]];
    for (int64_t row = 0; row < routes_.rows(); ++row) {
      if (routes_.tokens[row] == routes_.tokens[worst] && result_sizes_[row] > 0)
        left -= errors[row] * errors[row] / result_sizes_[row];
    }
    if (left > std::pow(token_limit(routes_.tokens[worst]), 2) + kOverlap * errors_[routes_.tokens[worst]])
      return;
    verdict.accuracy->cause = "router_weight";
    const auto expert = std::ranges::upper_bound(routes_.offsets, worst) - routes_.offsets.begin();
    fail(verdict,
         fmt::format("{} of {} picks have a wrong weight: token {} has expert {}'s result with about {:.2f}, "
                     "where the router gave {:.2f}",
                     wrong, routes_.rows(), routes_.tokens[worst], expert,
                     routes_.weights[worst] + errors[worst] / result_sizes_[worst], routes_.weights[worst]));
  }

  Backend& backend_;
  const LayerInputs& inputs_;
  Routes routes_;  // with the weights that multiply the results
  const LayerValues& ideal_;
  Matrix model_;
  Matrix out_;
  std::shared_ptr<const std::int32_t> row_tokens_;
  Figures sizes_;         // squared, of each token's ideal output
  Figures result_sizes_;  // the same for each row
  Figures noise_;
  double least_noise_ = 0;
  double counted_ = 0;  // tokens
  Figures token_concentration_;
  Figures row_concentration_;
  bool coherent_ = false;
  bool near_model_ = false;
  Matrix center_;  // whichever of the model and the ideal is nearer to the result
  Figures center_sizes_;
  Figures errors_;  // squared, against the center
  Figures along_;   // the errors' products with the center
};

}  // namespace

double gain_over(Backend& backend, const Matrix& values, const Matrix& against) {
  const Figures along = row_dots(backend, {values, against}, {against});
  const Figures sizes = row_dots(backend, {against}, {against});
  double sum = 0, rows = 0;
  for (std::size_t row = 0; row < along.size(); ++row) {
    if (!std::isfinite(along[row] / sizes[row])) continue;
    sum += along[row] / sizes[row];
    ++rows;
  }
  return sum / std::max(rows, 1.0);
}

std::vector<double> relative_errors(Backend& backend, const Matrix& values, const Matrix& expected) {
  Figures errors = row_dots(backend, {values, expected}, {values, expected});
  const Figures sizes = row_dots(backend, {expected}, {expected});
  for (std::size_t row = 0; row < errors.size(); ++row) errors[row] = std::sqrt(errors[row] / sizes[row]);
  return errors;
}

Verdict judge_by_layer_bound(Backend& backend, const LayerInputs& inputs, const LayerValues& ideal,
                             const Matrix& model, const Matrix& out, bool poisoned) {
  return LayerBound(backend, inputs, ideal, model, out).judge(poisoned);
}

}  // namespace fp8bench
