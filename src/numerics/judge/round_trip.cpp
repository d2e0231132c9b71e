#include "numerics/judge/round_trip.hpp"

#include <fmt/format.h>

#include "base/core/names.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

void judge_round_trip(Verdict& verdict, Backend& backend, const ScaledMatrix& quantized, Element wide,
                      const std::optional<Matrix>& input, const std::optional<Tolerance>& tolerance) {
  RoundTripSurvey survey{quantized, wide, input.value_or(Matrix{})};
  if (input) {
    const Facts facts = backend.run({survey});
    verdict.accuracy->quantization_error = finite_error(facts);
    verdict.accuracy->non_finite = facts.non_finite;
    note_lost_values(*verdict.accuracy, facts);
  }
  if (!tolerance || verdict.status != Status::pass) return;
  if (tolerance->against == Against::cublaslt || (tolerance->against == Against::input && !input)) {
    return leave_undecided(verdict,
                           fmt::format("the tolerance is against `{}`, which this case does not have",
                                       name_of(tolerance->against)));
  }
  if (tolerance->alone && tolerance->against == Against::dequantized) {
    return leave_undecided(
        verdict,
        "a quantizer's result always agrees with itself, so by itself a tolerance must be against `input`");
  }
  if (tolerance->against == Against::dequantized) survey.input = {};
  survey.limit = element_limit(*tolerance);
  const Facts facts = backend.run({survey});
  judge_relative_tolerance(verdict, *tolerance, relative_error(facts));
  if (facts.right()) return;
  verdict.accuracy->mismatches = facts.misses.count;
  fail_element_tolerance(verdict, *tolerance, diagnose_survey(backend, survey, "elements"));
}

Verdict measure_round_trip(Backend& backend, const ScaledMatrix& quantized, Element wide,
                           const std::optional<Matrix>& input, const Claim& claim) {
  Verdict verdict{.accuracy =
                      Accuracy{.arithmetic = std::string(name_of(claim.recipe.value_or(Recipe::standard))),
                               .checked = quantized.values.size()}};
  judge_round_trip(verdict, backend, quantized, wide, input, claim.tolerance);
  return verdict;
}

}  // namespace fp8bench
