#include "numerics/judge/gemm_matcher.hpp"

#include <algorithm>

#include "numerics/judge/rules.hpp"

namespace fp8bench {
namespace {

constexpr TensorCore kHopper;

// 64 outputs or so, with the first and last rows and columns among them.
GemmSample sample_of(Backend& backend, GemmInputs inputs) {
  constexpr int64_t kSide = 8;
  inputs.wide_x.reset();
  inputs.wide_w.reset();
  const int64_t m = inputs.x.values.rows;
  const int64_t n = inputs.w.values.rows;
  return {backend, inputs, Lattice::over(m, n < kSide ? 3 * kSide : kSide),
          Lattice::over(n, m < kSide ? 3 * kSide : kSide)};
}

}  // namespace

void GemmMatcher::show(const Matrix& out, const Claim& claim) {
  claim_ = claim;
  results_ = {out, claim.baseline.value_or(Matrix{}), claim.poisoned};
  is_sampled_ = false;
}

Attempt GemmMatcher::best_attempt() {
  if (has_wide_operands()) {
    return attempt_with_either_bias({.test = GemmComparison::Test::near,
                                     .per_magnitude = wide_bound_in_magnitudes(expectations_.factors().k())});
  }
  if (claim_.k_splits) {
    // With a declared order, another order's bits are no better than `rounding`, so nothing is searched for.
    for (const Match level : {Match::exact, Match::rounding}) {
      const Attempt as_declared = attempt_declared(level);
      if (as_declared.facts.right()) return as_declared;
    }
  } else {
    // The claimed accumulation comes first. A `fast` claim is also met by `precise` sums, but not the
    // reverse.
    std::vector<Arithmetic> families{{core(), declared().accumulate}};
    if (may_be_fast())
      families.push_back(
          {core(), claim_.accumulate == Accumulate::fast ? Accumulate::precise : Accumulate::fast});
    if (auto found = search(families)) return *found;
  }
  const Attempt precise = attempt_bound(Accumulate::precise);
  return precise.facts.right() || !may_be_fast() ? precise : attempt_bound(Accumulate::fast);
}

Attempt GemmMatcher::attempt(Match match, const GemmComparison& comparison) {
  return {match, comparison, expectations_.compare(results_, comparison)};
}

Attempt GemmMatcher::attempt_declared(Match match) {
  return attempt(match, model_comparison(match, declared()));
}

Attempt GemmMatcher::attempt_bound(Accumulate accumulate) {
  const double spreads = bound_in_spreads(model_errors(accumulate), accumulate, expectations_.factors().k());
  return attempt_with_either_bias(
      {.test = GemmComparison::Test::near, .arithmetic = {kHopper, accumulate}, .per_spread = spreads});
}

bool GemmMatcher::errs_too_much(const Attempt& best) {
  return best.match == Match::bounded && best.comparison.arithmetic.accumulate == Accumulate::fast &&
         !errs_like_model(best.facts, model_errors(Accumulate::fast), core().verified());
}

bool GemmMatcher::sums_fast_after_all() {
  constexpr int64_t kTooManyForChance = 256;
  if (!claim_.is_foreign() || claim_.accumulate != Accumulate::precise || has_wide_operands() ||
      results_.result.size() < kTooManyForChance) {
    return false;
  }
  const std::optional<Attempt> found = search({{core(), Accumulate::fast}});
  if (!found || found->match != Match::exact) return false;
  Arithmetic twin = found->comparison.arithmetic;
  twin.accumulate = Accumulate::precise;  // the two agree where K is split into single blocks
  return !attempt(Match::exact, model_comparison(Match::exact, twin)).facts.right();
}

std::optional<Arithmetic> GemmMatcher::any_exact_arithmetic() {
  if (has_wide_operands()) return {};
  const std::optional<Attempt> found = search({{core(), Accumulate::precise}, {core(), Accumulate::fast}});
  if (!found || found->match != Match::exact) return {};
  return found->comparison.arithmetic;
}

const Facts& GemmMatcher::model_errors(Accumulate accumulate) {
  std::optional<Facts>& errors = model_errors_.at(static_cast<std::size_t>(accumulate));
  if (!errors)
    errors = expectations_.compare({}, {.found = Version::model, .arithmetic = {kHopper, accumulate}});
  return *errors;
}

std::string GemmMatcher::name(const Attempt& attempt) const {
  if (has_wide_operands()) return "fp32 bound";
  return attempt.comparison.arithmetic.name() + (attempt.match == Match::bounded ? " bound" : "");
}

Match GemmMatcher::required() const {
  return core().verified() && !has_wide_operands() ? std::min(claim_.required, Match::bounded)
                                                   : Match::bounded;
}

bool GemmMatcher::may_be_fast() const { return claim_.accumulate != Accumulate::precise; }

Arithmetic GemmMatcher::declared() const {
  return {core(), claim_.accumulate.value_or(Accumulate::precise), std::max(claim_.k_splits.value_or(1), 1)};
}

GemmSample& GemmMatcher::sample() {
  if (!sample_) sample_ = sample_of(expectations_.backend(), expectations_.inputs());
  if (!is_sampled_) sample_->observe(results_);
  is_sampled_ = true;
  return *sample_;
}

std::optional<Attempt> GemmMatcher::search(const std::vector<Arithmetic>& families) {
  return find_arithmetic(expectations_, sample(), results_,
                         usual_arithmetics(families, expectations_.factors(), results_.result.type));
}

Attempt GemmMatcher::attempt_with_either_bias(GemmComparison comparison) {
  const Attempt usual = attempt(Match::bounded, comparison);
  if (usual.facts.right() || !can_add_bias_late(expectations_.factors(), results_.result.type)) return usual;
  comparison.arithmetic.late_bias = true;
  const Attempt late = attempt(Match::bounded, comparison);
  return late.facts.right() ? late : usual;
}

}  // namespace fp8bench
