#include "reference/layer/judge.hpp"

#include "reference/diagnosis.hpp"
#include "reference/layer/bound.hpp"
#include "reference/rules.hpp"

namespace fp8bench {

Verdict LayerJudge::judge(const Matrix& out, const std::optional<Matrix>& residual_out,
                          const LayerClaim& claim) {
  if (out.size() == 0) return {.accuracy = Accuracy{.match = Match::exact}};
  Verdict verdict = judge_by_layer_bound(backend_, inputs_, ideal(), model(), out, claim.poisoned);
  if (residual_out)
    require_right(verdict, backend_, same_values(ideal().sums.view, *residual_out, claim.poisoned),
                  "elements of residual_out");
  if (claim.required < Match::bounded)
    fail_match(verdict, claim.required, "no bits are predicted for a whole layer");
  measure(verdict, out, claim);
  return verdict;
}

void LayerJudge::measure(Verdict& verdict, const Matrix& out, const LayerClaim& claim) {
  const auto against = [&](const Matrix& expected, const ElementLimit& limit = {}) {
    return RoundTripSurvey{ScaledValues({out}), Element::fp32, expected, limit};
  };
  if (!inputs_.wide_weights.empty())
    verdict.accuracy->quantization_error = relative_error(backend_.run({against(unquantized())}));
  if (!claim.tolerance || verdict.status != Status::pass) return;
  const Tolerance& tolerance = *claim.tolerance;
  if (tolerance.against == Against::cublaslt && !claim.baseline)
    return leave_undecided(verdict,
                           "the tolerance is against `cublaslt`, which gave no result for this case");
  const RoundTripSurvey survey = against(tolerance.against == Against::input         ? unquantized()
                                         : tolerance.against == Against::dequantized ? ideal().out.view
                                                                                     : *claim.baseline,
                                         element_limit(tolerance));
  const Facts facts = backend_.run({survey});
  judge_relative_tolerance(verdict, tolerance, relative_error(facts));
  if (facts.right()) return;
  verdict.accuracy->mismatches = facts.misses.count;
  fail_element_tolerance(verdict, tolerance, diagnose_survey(backend_, survey, "elements"));
}

const Matrix& LayerJudge::model() {
  if (!model_) model_ = forward(backend_, inputs_, Precision::fp8).out;
  return model_->view;
}

const LayerValues& LayerJudge::ideal() {
  if (!ideal_) ideal_ = forward(backend_, inputs_, Precision::fp8_weights);
  return *ideal_;
}

const Matrix& LayerJudge::unquantized() {
  if (!unquantized_) unquantized_ = forward(backend_, inputs_, Precision::unquantized).out;
  return unquantized_->view;
}

}  // namespace fp8bench
