#include "numerics/judge/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/names.hpp"

namespace fp8bench {
namespace {

constexpr double kCostlyFastSums = 0.01;

// An error where nothing was expected counts as the whole of it, which keeps infinity out of reports.
double root_ratio(double squares, double per_squares) {
  if (per_squares == 0) return squares == 0 ? 0 : 1;
  return std::sqrt(squares / per_squares);
}

double kernel_norm_squared(const Facts& facts) {
  return std::max(facts.expected_squares, facts.spread_squares);
}

double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

void fail(Verdict& verdict, const std::string& reason) {
  if (verdict.status == Status::fail) return;
  verdict.status = Status::fail;
  verdict.reason = reason;
}

void leave_undecided(Verdict& verdict, const std::string& reason) {
  if (verdict.status != Status::pass) return;
  verdict.status = Status::error;
  verdict.reason = reason;
}

void fail_by_host_sample(Verdict& verdict, const Facts& sample) {
  if (sample.right()) return;
  verdict.accuracy->match = Match::none;
  verdict.accuracy->mismatches = sample.misses.count;
  fail(verdict,
       fmt::format("the GPU found its own result right, but the host finds {} of {} sampled values wrong "
                   "(expected {:.9g}, found {:.9g}); suspect the GPU",
                   sample.misses.count, sample.checked, sample.misses.first.expected,
                   sample.misses.first.found));
}

void fail_match(Verdict& verdict, Match required, const std::string& misses) {
  const Match match = *verdict.accuracy->match;
  fail(verdict, match == Match::none ? misses
                                     : fmt::format("the match is `{}` where `{}` is required: {}",
                                                   name_of(match), name_of(required), misses));
}

double relative_error(const Facts& facts) { return root_ratio(facts.error_squares, facts.expected_squares); }

std::optional<double> finite_error(const Facts& facts) {
  if (facts.checked > 0 && facts.non_finite == facts.checked) return std::nullopt;
  return relative_error(facts);
}

double kernel_error(const Facts& facts) {
  return root_ratio(facts.error_squares, kernel_norm_squared(facts));
}

double default_kernel_error_limit(const Facts& facts) {
  return 0x1p-9 + root_ratio(facts.half_ulp_squares, kernel_norm_squared(facts));
}

void judge_kernel_error(Verdict& verdict, const Facts& facts, Accumulate accumulate, bool has_tolerance) {
  const double error = kernel_error(facts);
  const double limit = default_kernel_error_limit(facts);
  verdict.accuracy->kernel_error = error;
  verdict.accuracy->non_finite = facts.non_finite;
  if (facts.checked > 0 && facts.non_finite == facts.checked && verdict.status == Status::pass) {
    verdict.notes.emplace_back(
        "every output is NaN or infinite, as the inputs demand, so no error was measured");
  }
  if (error <= limit) return;
  if (accumulate == Accumulate::precise && !has_tolerance) {
    fail(verdict, fmt::format("kernel_error {:.3g} is over the default limit of {:.3g}", error, limit));
  } else if (accumulate == Accumulate::fast && error > kCostlyFastSums && verdict.status == Status::pass) {
    verdict.notes.push_back(fmt::format(
        "the result is {:.3g}% off the exact product: `fast` accumulation truncates its running sum "
        "at every step of K, which `precise` avoids",
        100 * error));
  }
}

void require_claim_of_fast_sums(Verdict& verdict, double cost) {
  if (cost <= kCostlyFastSums || is_weak(verdict)) return;  // no claim would decide a weak check
  leave_undecided(
      verdict, fmt::format("undecided: the result is right only for `fast` sums, which make it {:.3g}% off. "
                           "If the kernel is meant to sum so, claim --accumulate fast",
                           100 * cost));
}

ElementLimit element_limit(const Tolerance& tolerance) {
  if (!tolerance.atol && !tolerance.rtol) return {.alone = tolerance.alone};
  return {tolerance.atol.value_or(0), tolerance.rtol.value_or(0), tolerance.alone};
}

void judge_relative_tolerance(Verdict& verdict, const Tolerance& tolerance, double error) {
  if (!tolerance.relative || error <= *tolerance.relative) return;
  fail(verdict, fmt::format("the relative error against `{}` is {:.3g}, over the tolerance of {:g}",
                            name_of(tolerance.against), error, *tolerance.relative));
}

void fail_element_tolerance(Verdict& verdict, const Tolerance& tolerance, const std::string& misses) {
  if (!tolerance.atol && !tolerance.rtol) return fail(verdict, misses);
  const ElementLimit limit = element_limit(tolerance);
  fail(verdict, fmt::format("outside the tolerance (atol {:g}, rtol {:g}) against `{}`: {}", limit.absolute,
                            limit.relative, name_of(tolerance.against), misses));
}

double bound_in_spreads(const Facts& model, const Arithmetic& arithmetic, int64_t k) {
  constexpr double kMargin = 4;
  constexpr int64_t kEnoughElements = 256;
  const double last_bit = std::ldexp(1.0, 1 - arithmetic.core.sum_bits);
  if (model.checked - model.non_finite >= kEnoughElements)
    return kMargin * std::max(model.deviation, last_bit);
  // On few elements the model may be lucky, so the floor is what it typically shows at worst on normal data.
  const double growth =
      arithmetic.accumulate == Accumulate::fast ? std::max(static_cast<double>(k) / 512, 1.0) : 1;
  return kMargin * std::max(model.deviation, 4 * last_bit * growth);
}

bool errs_like_model(const Facts& result, const Facts& model, const TensorCore& core) {
  // A few elements, or a few that outweigh the others, can be lucky in the model.
  const int64_t elements = model.checked - model.non_finite;
  if (elements < 32) return true;
  const double multiple = core.verified() && elements >= 256 ? 2 : 3;
  // An error of a plus a rounding of b has a square of at most 4 a^2 + 4/3 b^2.
  const double summing =
      std::max(model.error_squares, std::ldexp(model.spread_squares, 2 - 2 * core.sum_bits));
  return result.error_squares <= multiple * multiple * summing + 4.0 / 3 * result.half_ulp_squares +
                                     0x1p-42 * result.expected_squares;
}

// Each step of 16 products may truncate the sum by an ulp; the constant covers the terms' alignment.
double wide_bound_in_magnitudes(int64_t k) { return static_cast<double>(ceil_div(k, 16) + 8) * 0x1p-23; }

void note_bound_width(Verdict& verdict, const Facts& facts) {
  const double width = std::max(facts.gain_room, facts.loss_room);
  if (!std::isfinite(width)) return;  // every expected value is zero or NaN, which no gain changes
  verdict.accuracy->bound_width = width;
  if (width < kWeakGain) return;
  verdict.notes.push_back(
      fmt::format("weak check: no known arithmetic gives this result, and the bound that it meets would "
                  "accept a gain of {:.3g}%",
                  100 * width));
}

std::string judge_gain(Verdict& verdict, const GainEstimate& gain) {
  const double limit = kGainFloor + kGainDeviations * gain.deviation;
  if (gain.value > limit || gain.value < -limit - gain.shrinking) {
    return fmt::format("a gain of {:+.3g}%, where FP8 activations explain at most {:.2g}%", 100 * gain.value,
                       100 * limit);
  }
  note_bound_width(verdict,
                   {.gain_room = limit - gain.value, .loss_room = limit + gain.shrinking + gain.value});
  return "";
}

GainEstimate pooled(const std::vector<GainEstimate>& estimates) {
  const auto count = static_cast<double>(estimates.size());
  GainEstimate mean;
  for (const GainEstimate& each : estimates) {
    mean.value += each.value / count;
    mean.deviation = std::hypot(mean.deviation, each.deviation / count);
    mean.shrinking += each.shrinking / count;
  }
  return mean;
}

void note_lost_values(Accuracy& accuracy, const Facts& round_trip) {
  accuracy.flushed_share = share(round_trip.flushed, round_trip.non_zero);
  accuracy.saturated_share = share(round_trip.saturated, round_trip.checked);
}

}  // namespace fp8bench
