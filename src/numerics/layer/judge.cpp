#include "numerics/layer/judge.hpp"

#include <fmt/format.h>

#include <cmath>

#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/fused_judge.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/layer/bound.hpp"

namespace fp8bench {
namespace {

std::vector<Accumulate> layer_sums(const Claim& claim) {
  if (claim.accumulate) return {*claim.accumulate};
  return {Accumulate::precise, Accumulate::fast};
}

// Whether the step from one function to the other is to a value of a key that nobody has claimed.
bool is_left_open(const Fusion& from, const Fusion& to, const Claim& claim) {
  const auto leaves_default = [&](bool is_claimed, auto key) {
    return !is_claimed && from.*key == Fusion().*key && to.*key != from.*key;
  };
  return leaves_default(claim.activation.has_value(), &Fusion::activation) ||
         leaves_default(claim.gate_layout.has_value(), &Fusion::gate_layout) ||
         leaves_default(claim.norm.has_value(), &Fusion::norm) ||
         leaves_default(claim.router_weight.has_value(), &Fusion::router_weight) ||
         leaves_default(claim.epsilon.has_value(), &Fusion::epsilon);
}

// The bound is wider than what a rounding changes, so those are not searched for. The usual epsilons are.
std::vector<Fusion> alike_fusions(const LayerInputs& inputs, const Fusion& fusion, const Claim& claim) {
  if (!inputs.norm_weight || claim.epsilon || fusion.epsilon != Fusion().epsilon) return {fusion};
  const std::vector<Fusion> all = open_fusions(Producer::rmsnorm, fusion, {.norm = fusion.norm});
  return {all[0], all[1]};
}

}  // namespace

// The layer with one function and one arithmetic. It computes what it expects on demand.
class LayerJudge::Candidate {
 public:
  Candidate(Backend& backend, LayerInputs inputs) : backend_(backend), inputs_(std::move(inputs)) {}

  [[nodiscard]] const LayerInputs& inputs() const { return inputs_; }

  Verdict bound(const Matrix& out, const Claim& claim) {
    Verdict verdict = judge_by_layer_bound(backend_, inputs_, ideal(), model(), out, claim.poisoned);
    verdict.accuracy->kernel_error = error_of(out);
    return verdict;
  }

  std::optional<FoundFault> find_fault(const Matrix& out, const Claim& claim, bool is_wrong) {
    return find_layer_fault(backend_, inputs_, claim, ideal().out.view, model(), out, is_wrong);
  }

  Verdict measured(Verdict verdict, const Matrix& out, const std::optional<Matrix>& residual_out,
                   const Claim& claim) {
    if (residual_out)
      require_right(verdict, backend_, same_values(ideal().sums.view, *residual_out, claim.poisoned),
                    "elements of residual_out");
    verdict.accuracy->kernel_error = error_of(out);
    verdict.accuracy->of_whole_layer = true;
    const auto against = [&](const Matrix& expected, const ElementLimit& limit = {}) {
      return RoundTripSurvey{ScaledMatrix{out}, Element::fp32, expected, limit};
    };
    if (claim.measures_quantization && !inputs_.wide_weights.empty())
      verdict.accuracy->quantization_error = relative_error(backend_.run({against(unquantized())}));
    if (!claim.tolerance || verdict.status != Status::pass) return verdict;
    const Tolerance& tolerance = *claim.tolerance;
    if (tolerance.against == Against::cublaslt && !claim.baseline) {
      leave_undecided(verdict, "the tolerance is against `cublaslt`, which gave no result for this case");
      return verdict;
    }
    if (tolerance.against == Against::input && inputs_.wide_weights.empty()) {
      leave_undecided(verdict, "the tolerance is against `input`, but the unquantized weights are not known");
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
  double error_of(const Matrix& out) {
    return relative_error(
        backend_.run({RoundTripSurvey{ScaledMatrix{out}, Element::fp32, ideal().out.view}}));
  }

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
  const Fusion fusion = claimed_fusion(evident_, claim);
  if (claim.is_proven) {
    const Accumulate accumulate = layer_sums(claim).front();
    const Accuracy accuracy{.arithmetic = Arithmetic{claim.core, accumulate}.name(), .checked = out.size()};
    // A tolerance that decides alone is about `out`, and nothing else has looked at the sums.
    const bool judges_sums = claim.tolerance && claim.tolerance->alone;
    return candidate(fusion, accumulate, claim)
        ->measured({.accuracy = accuracy}, out, judges_sums ? residual_out : std::nullopt, claim);
  }
  if (out.size() == 0) return {.accuracy = Accuracy{.match = Match::exact}};
  Finding found = judge_as(fusion, out, claim);
  std::vector tried{fusion};
  // What the claim leaves open is no fault, but another function. Each turn may find one more of its keys.
  for (Finding other = found;
       other.fault && is_left_open(other.candidate->inputs().fusion, other.fault->fusion, claim);) {
    const Fusion next = other.fault->fusion;
    if (std::ranges::count(tried, next) > 0) break;
    other = judge_as(tried.emplace_back(next), out, claim);
    if (other.verdict.status != Status::fail) found = other;
  }
  const LayerInputs& taken = found.candidate->inputs();
  Verdict verdict = found.candidate->measured(found.verdict, out, residual_out, claim);
  if (claim.required < Match::bounded)
    fail_match(verdict, claim.required, "no bits are predicted for a whole layer");
  if (verdict.status != Status::pass) return verdict;
  require_claim_of_function(verdict, taken.fusion, claim);
  if (taken.fusion.epsilon != fusion.epsilon)
    verdict.notes.push_back(fmt::format("it is right with epsilon {}", taken.fusion.epsilon));
  if (!claim.accumulate && taken.accumulate == Accumulate::fast) {
    // What they cost is by how much they shrink the layer's output.
    const Matrix precise = candidate(taken.fusion, Accumulate::precise, claim)->model();
    require_claim_of_fast_sums(verdict, std::fabs(gain_over(backend_, found.candidate->model(), precise)));
    verdict.notes.emplace_back("it is right with `fast` sums");
  }
  if (claim.origin == Origin::file && taken.routes().rows() == 0) {
    leave_undecided(
        verdict,
        "undecided: no id in topk_ids is of these experts, so no product was judged. Ids count the "
        "file's own experts from 0, unless it has an expert_map");
  }
  return verdict;
}

LayerJudge::Finding LayerJudge::judge_as(const Fusion& function, const Matrix& out, const Claim& claim) {
  // Other sums only shrink a result, and a little. So one that is further off has another fault.
  constexpr double kFarOff = 0.2;
  std::optional<Finding> nearest;
  const auto has_failed = [&] { return !nearest || nearest->verdict.status == Status::fail; };
  for (const Fusion& fusion : alike_fusions(inputs_, function, claim)) {
    for (const Accumulate accumulate : layer_sums(claim)) {
      if (!has_failed()) break;
      Finding tried{.candidate = candidate(fusion, accumulate, claim)};
      tried.verdict = tried.candidate->bound(out, claim);
      const double error = tried.verdict.accuracy->kernel_error.value_or(0);
      if (!nearest || tried.verdict.status != Status::fail ||
          error < nearest->verdict.accuracy->kernel_error.value_or(0) / 2)
        nearest = tried;
      if (error > kFarOff) break;
    }
  }
  Finding finding = nearest.value();
  Verdict& verdict = finding.verdict;
  if (claim.diagnoses) finding.fault = finding.candidate->find_fault(out, claim, has_failed());
  if (!finding.fault) return finding;
  verdict = {Status::fail, finding.fault->reason, {}, verdict.accuracy};
  verdict.accuracy->match = Match::none;
  verdict.accuracy->cause = finding.fault->cause;
  verdict.accuracy->bound_width.reset();
  return finding;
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
