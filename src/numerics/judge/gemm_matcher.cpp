#include "numerics/judge/gemm_matcher.hpp"

#include <algorithm>

#include "numerics/judge/rules.hpp"

namespace fp8bench {
namespace {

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
      for (const Arithmetic& arithmetic : declared()) {
        const Attempt as_declared = attempt(level, model_comparison(level, arithmetic));
        if (as_declared.facts.right()) return as_declared;
      }
    }
  } else if (auto found = search(allowed_families(claim_, expectations_.factors()))) {
    return *found;
  }
  const Attempt precise = attempt_bound(Accumulate::precise);
  return precise.facts.right() || !may_be_fast() ? precise : attempt_bound(Accumulate::fast);
}

Attempt GemmMatcher::attempt(Match match, const GemmComparison& comparison) {
  return {match, comparison, expectations_.compare(results_, comparison)};
}

Attempt GemmMatcher::attempt_declared(Match match) {
  return attempt(match, model_comparison(match, declared().front()));
}

Attempt GemmMatcher::attempt_bound(Accumulate accumulate) {
  const double spreads =
      bound_in_spreads(model_errors(accumulate), bounding(accumulate), expectations_.factors().k());
  return attempt_with_either_bias(
      {.test = GemmComparison::Test::near, .arithmetic = {core(), accumulate}, .per_spread = spreads});
}

bool GemmMatcher::errs_too_much(const Attempt& best) {
  return best.match == Match::bounded && best.comparison.arithmetic.accumulate == Accumulate::fast &&
         !errs_like_model(best.facts, model_errors(Accumulate::fast), core());
}

bool GemmMatcher::sums_fast_after_all() {
  constexpr int64_t kTooManyForChance = 256;
  if (!claim_.is_foreign() || claim_.accumulate != Accumulate::precise || has_wide_operands() ||
      core().keeps_fp32() || results_.result.size() < kTooManyForChance) {
    return false;
  }
  const std::optional<Attempt> found =
      search({usual_arithmetic(core(), Accumulate::fast, expectations_.factors())});
  if (!found || found->match != Match::exact) return false;
  Arithmetic twin = found->comparison.arithmetic;
  twin.mx_scales = MxScales::promoted;
  twin.accumulate = Accumulate::precise;  // the two agree where K is split into single blocks
  return !attempt(Match::exact, model_comparison(Match::exact, twin)).facts.right();
}

std::optional<Arithmetic> GemmMatcher::any_exact_arithmetic() {
  if (has_wide_operands()) return {};
  const std::optional<Attempt> found = search(allowed_families({.core = core()}, expectations_.factors()));
  if (!found || found->match != Match::exact) return {};
  return found->comparison.arithmetic;
}

Arithmetic GemmMatcher::bounding(Accumulate accumulate) const {
  return usual_arithmetic(core(), core().keeps_fp32() ? Accumulate::fast : accumulate,
                          expectations_.factors());
}

const Facts& GemmMatcher::model_errors(Accumulate accumulate) {
  const Arithmetic model = bounding(accumulate);
  for (const auto& [known, errors] : model_errors_) {
    if (known == model) return errors;
  }
  return model_errors_
      .emplace_back(model, expectations_.compare({}, {.found = Version::model, .arithmetic = model}))
      .second;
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

std::vector<Arithmetic> GemmMatcher::declared() const {
  const Factors& factors = expectations_.factors();
  std::vector<Arithmetic> all = allowed_families(claim_, factors);
  if (const std::optional<GemmArithmetic>& own = claim_.declared) {
    all = {{.core = core(),
            .accumulate = own->sums.value_or(claim_.accumulate.value_or(Accumulate::precise)),
            .mx_scales = own->mx_scales}};
  } else if (!factors.is_mx() && core().instruction == Instruction::native && !core().keeps_fp32()) {
    all.resize(1);  // the claim leaves nothing open
  }
  for (Arithmetic& arithmetic : all) arithmetic.k_splits = std::max(claim_.k_splits.value_or(1), 1);
  return all;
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
