// Finds the closest match that a GEMM result has, among those that its claim allows.
#pragma once

#include <list>
#include <string>

#include "numerics/judge/gemm_search.hpp"

namespace fp8bench {

class GemmMatcher {
 public:
  GemmMatcher(Backend& backend, const GemmInputs& inputs) : expectations_(backend, inputs) {}

  // All that follows is about the result last shown.
  void show(const Matrix& out, const Claim& claim);

  // The strictest test that the result passes, or the last one that it fails.
  Attempt best_attempt();
  Attempt attempt(Match match, const GemmComparison& comparison);
  Attempt attempt_declared(Match match);
  Attempt attempt_bound(Accumulate accumulate);
  // Repeats a comparison on a few outputs.
  Facts compare_on_host(const GemmComparison& comparison) { return sample().compare(comparison); }

  // Whether a result that meets the `fast` bound in each element is too far off as a whole.
  bool errs_too_much(const Attempt& best);
  // A 16-bit output can hide `fast` sums inside the bound for `precise` ones, but their bits give them away.
  bool sums_fast_after_all();
  // That gives the result's bits, whatever is claimed.
  std::optional<Arithmetic> any_exact_arithmetic();
  // Against the exact product, of the arithmetic that the bound for such sums comes from.
  const Facts& model_errors(Accumulate accumulate);

  [[nodiscard]] std::string name(const Attempt& attempt) const;
  [[nodiscard]] bool has_wide_operands() const { return is_wide(expectations_.inputs().x.values.type); }
  [[nodiscard]] TensorCore core() const { return claim_.core; }
  // As much of the claim's as can be checked.
  [[nodiscard]] Match required() const;
  [[nodiscard]] const Claim& claim() const { return claim_; }
  [[nodiscard]] const GemmResults& results() const { return results_; }
  Expectations& expectations() { return expectations_; }

 private:
  [[nodiscard]] bool may_be_fast() const;
  [[nodiscard]] Arithmetic bounding(Accumulate accumulate) const;
  [[nodiscard]] std::vector<Arithmetic> declared() const;
  GemmSample& sample();
  std::optional<Attempt> search(const std::vector<Arithmetic>& families);
  Attempt attempt_with_either_bias(GemmComparison comparison);

  Expectations expectations_;
  std::optional<GemmSample> sample_;
  bool is_sampled_ = false;  // it holds this result
  std::list<std::pair<Arithmetic, Facts>> model_errors_;
  Claim claim_;
  GemmResults results_;
};

}  // namespace fp8bench
