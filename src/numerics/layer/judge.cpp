#include "numerics/layer/judge.hpp"

#include <cmath>

#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/fused_judge.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/layer/bound.hpp"

namespace fp8bench {
namespace {

// The bound is wider than what a `rounding` or a usual `epsilon` changes, so those are not searched for.
std::vector<Fusion> layer_fusions(bool residual, Claim claim) {
  claim.rounding = claim.rounding.value_or(Rounding::none);
  std::vector<Fusion> fusions = claimed_fusions(Producer::swiglu, residual, claim);
  for (Fusion& fusion : fusions) fusion.epsilon = claim.epsilon.value_or(fusion.epsilon);
  return fusions;
}

std::vector<Accumulate> layer_sums(const LayerInputs& inputs, const Claim& claim) {
  if (claim.accumulate) return {*claim.accumulate};
  if (inputs.activations.fp8.scaling.varies_by_column()) return {Accumulate::precise};
  return {Accumulate::precise, Accumulate::fast};
}

}  // namespace

// The layer with one function and one arithmetic. It computes what it expects on demand.
class LayerJudge::Candidate {
 public:
  Candidate(Backend& backend, LayerInputs inputs) : backend_(backend), inputs_(std::move(inputs)) {}

  [[nodiscard]] const LayerInputs& inputs() const { return inputs_; }

  Verdict judge(const Matrix& out, const std::optional<Matrix>& residual_out, const Claim& claim) {
    Verdict verdict = judge_by_layer_bound(backend_, inputs_, ideal(), model(), out, claim.poisoned);
    if (residual_out)
      require_right(verdict, backend_, same_values(ideal().sums.view, *residual_out, claim.poisoned),
                    "elements of residual_out");
    if (claim.required < Match::bounded)
      fail_match(verdict, claim.required, "no bits are predicted for a whole layer");
    return measured(verdict, out, claim);
  }

  Verdict measured(Verdict verdict, const Matrix& out, const Claim& claim) {
    const auto against = [&](const Matrix& expected, const ElementLimit& limit = {}) {
      return RoundTripSurvey{ScaledMatrix{out}, Element::fp32, expected, limit};
    };
    if (!inputs_.wide_weights.empty())
      verdict.accuracy->quantization_error = relative_error(backend_.run({against(unquantized())}));
    if (!claim.tolerance || verdict.status != Status::pass) return verdict;
    const Tolerance& tolerance = *claim.tolerance;
    if (tolerance.against == Against::cublaslt && !claim.baseline) {
      leave_undecided(verdict, "the tolerance is against `cublaslt`, which gave no result for this case");
      return verdict;
    }
    const RoundTripSurvey survey = against(tolerance.against == Against::input         ? unquantized()
                                           : tolerance.against == Against::dequantized ? ideal().out.view
                                                                                       : *claim.baseline,
                                           element_limit(tolerance));
    const Facts facts = backend_.run({survey});
    judge_relative_tolerance(verdict, tolerance, relative_error(facts));
    if (facts.right()) return verdict;
    verdict.accuracy->mismatches = facts.misses.count;
    fail_element_tolerance(verdict, tolerance, diagnose_survey(backend_, survey, "elements"));
    return verdict;
  }

  // What our chain gives, but for its approximate exp and rsqrt.
  const Matrix& model() {
    if (!model_) model_ = forward(backend_, inputs_, Precision::fp8).out;
    return model_->view;
  }

 private:
  const LayerValues& ideal() {
    if (!ideal_) ideal_ = forward(backend_, inputs_, Precision::fp8_weights);
    return *ideal_;
  }

  const Matrix& unquantized() {
    if (!unquantized_) unquantized_ = forward(backend_, inputs_, Precision::unquantized).out;
    return unquantized_->view;
  }

  Backend& backend_;
  LayerInputs inputs_;
  std::optional<LayerValues> ideal_;
  std::optional<OwnedMatrix> model_;
  std::optional<OwnedMatrix> unquantized_;
};

Verdict LayerJudge::judge(const Matrix& out, const std::optional<Matrix>& residual_out, const Claim& claim) {
  // Other sums only shrink a result, and a little. So one that is further off has another function.
  constexpr double kFarOff = 0.2;
  const std::vector<Fusion> fusions = layer_fusions(inputs_.fusion.residual, claim);
  const std::vector<Accumulate> sums = layer_sums(inputs_, claim);
  if (claim.is_proven) {
    const Accuracy accuracy{.arithmetic = Arithmetic{claim.core, sums.front()}.name(), .checked = out.size()};
    return candidate(fusions.front(), sums.front(), claim)->measured({.accuracy = accuracy}, out, claim);
  }
  if (out.size() == 0) return {.accuracy = Accuracy{.match = Match::exact}};
  std::optional<Verdict> nearest;
  for (const Fusion& fusion : fusions) {
    for (const Accumulate accumulate : sums) {
      const std::shared_ptr<Candidate> tried = candidate(fusion, accumulate, claim);
      Verdict verdict = tried->judge(out, residual_out, claim);
      if (verdict.status == Status::pass) {
        require_claim_of_function(verdict, fusions.front(), fusion);
        if (!claim.accumulate && accumulate == Accumulate::fast) {
          // What they cost is by how much they shrink the layer's output.
          const Matrix precise = candidate(fusion, Accumulate::precise, claim)->model();
          require_claim_of_fast_sums(verdict, std::fabs(gain_over(backend_, tried->model(), precise)));
          verdict.notes.emplace_back("it is right with `fast` sums");
        }
        if (claim.origin == Origin::file && inputs_.routes.rows() == 0) {
          leave_undecided(verdict,
                          "undecided: no id in topk_ids is of these experts, so no product was judged. Ids "
                          "count the file's own experts, from 0");
        }
        return verdict;
      }
      if (!nearest) nearest = verdict;
      if (verdict.accuracy->kernel_error > kFarOff) break;
      if (nearest->accuracy->kernel_error > kFarOff) nearest = verdict;
    }
    if (nearest->accuracy->kernel_error <= kFarOff) break;
  }
  return *nearest;
}

std::shared_ptr<LayerJudge::Candidate> LayerJudge::candidate(const Fusion& fusion, Accumulate accumulate,
                                                             const Claim& claim) {
  inputs_.fusion = fusion;
  inputs_.accumulate = accumulate;
  inputs_.activations.recipe = claim.recipe.value_or(Recipe::standard);
  inputs_.activations.scale_format = claim.scale_format.value_or(ScaleFormat::fp32);
  const auto choices = [](const LayerInputs& of) {
    return std::tie(of.fusion, of.accumulate, of.activations.recipe, of.activations.scale_format);
  };
  if (!last_ || choices(last_->inputs()) != choices(inputs_))
    last_ = std::make_shared<Candidate>(backend_, inputs_);
  return last_;
}

}  // namespace fp8bench
