#include "numerics/judge/gemm_errors.hpp"

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {
namespace {

bool has_wide_values(const GemmInputs& inputs) { return inputs.wide_x || inputs.wide_w; }

void judge_tolerance(Verdict& verdict, Expectations& expectations, const GemmResults& results,
                     const Tolerance& tolerance) {
  GemmComparison comparison{.limit = element_limit(tolerance)};
  if (tolerance.against == Against::input) {
    if (!has_wide_values(expectations.inputs())) {
      return leave_undecided(verdict,
                             "the tolerance is against `input`, but the unquantized values are not known");
    }
    comparison.expected = Version::input;
  } else if (tolerance.against == Against::cublaslt) {
    if (results.baseline.size() != results.result.size()) {
      return leave_undecided(verdict,
                             "the tolerance is against `cublaslt`, which gave no result for this case");
    }
    comparison.expected = Version::baseline;
  }
  const Facts facts = expectations.compare(results, comparison);
  judge_relative_tolerance(
      verdict, tolerance,
      tolerance.against == Against::dequantized ? kernel_error(facts) : relative_error(facts));
  if (facts.right()) return;
  verdict.accuracy->mismatches = facts.misses.count;
  fail_element_tolerance(verdict, tolerance, diagnose(expectations, results, comparison));
}

}  // namespace

Accuracy quantization_cost(Expectations& expectations) {
  Accuracy accuracy;
  if (!has_wide_values(expectations.inputs())) return accuracy;
  accuracy.quantization_error =
      finite_error(expectations.compare({}, {.found = Version::exact, .expected = Version::input}));
  expectations.drop_input_product();
  return accuracy;
}

void note_lost_weights(Accuracy& accuracy, Backend& backend, const GemmInputs& inputs) {
  if (!inputs.wide_w) return;
  note_lost_values(accuracy, backend.run({RoundTripSurvey{inputs.w, Element::fp32, *inputs.wide_w}}));
}

void judge_errors(Verdict& verdict, Expectations& expectations, const GemmResults& results,
                  const Arithmetic& arithmetic, const std::optional<Tolerance>& tolerance) {
  judge_kernel_error(verdict, expectations.compare(results, {.arithmetic = arithmetic}),
                     arithmetic.accumulate, tolerance.has_value());
  if (tolerance && verdict.status == Status::pass)
    judge_tolerance(verdict, expectations, results, *tolerance);
}

std::string diagnose(Expectations& expectations, const GemmResults& results, const GemmComparison& comparison,
                     double gain) {
  return diagnose(expectations.backend(), expectations.extent(), "elements", gain,
                  [&](const TileMarks& tiles) { return expectations.compare(results, comparison, tiles); });
}

}  // namespace fp8bench
