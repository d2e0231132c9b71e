#include "numerics/judge/fused_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/equal_scales.hpp"
#include "numerics/judge/round_trip.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

std::string fusion_text(Producer producer, const Fusion& fusion) {
  if (producer == Producer::rmsnorm)
    return fmt::format("rmsnorm, epsilon {}, rounding {}", fusion.epsilon, name_of(fusion.rounding));
  const std::string limit =
      fusion.swiglu_limit == kNoLimit ? "" : fmt::format(", swiglu_limit {}", fusion.swiglu_limit);
  return fmt::format("{}{}, gate_layout {}, rounding {}", name_of(fusion.activation), limit,
                     name_of(fusion.gate_layout), name_of(fusion.rounding));
}

// Those that would turn the function of `assumed` into that of `found`.
std::vector<std::string> flags_between(const Fusion& assumed, const Fusion& found) {
  std::vector<std::string> flags;
  if (found.activation != assumed.activation)
    flags.push_back(fmt::format("--activation {}", name_of(found.activation)));
  if (found.gate_layout != assumed.gate_layout)
    flags.push_back(fmt::format("--gate-layout {}", name_of(found.gate_layout)));
  return flags;
}

struct FusionFault {
  const char* cause;
  Fusion fusion;
};

// What a kernel that means to follow `right` may do instead.
std::vector<FusionFault> faults_of(Producer producer, const Fusion& right) {
  std::vector<FusionFault> faults;
  const auto vary = [&]<class Option>(const char* cause, Option Fusion::*option) {
    for (const auto& other : names_of(Option{})) {
      if (other.value == right.*option) continue;
      faults.push_back({cause, right});
      faults.back().fusion.*option = other.value;
    }
  };
  vary("other_rounding", &Fusion::rounding);
  if (producer == Producer::rmsnorm) return faults;
  vary("other_gate_layout", &Fusion::gate_layout);
  vary("other_activation", &Fusion::activation);
  if (right.swiglu_limit == kNoLimit) return faults;
  faults.push_back({"clamp_dropped", right});
  faults.back().fusion.swiglu_limit = kNoLimit;
  return faults;
}

class FusedJudge {
 public:
  FusedJudge(Backend& backend, const FusedInputs& inputs, const FusedResult& result, const Claim& claim)
      : backend_(backend), inputs_(inputs), result_(result), quantized_(result.quantized), claim_(claim) {}

  [[nodiscard]] Verdict judge(const std::vector<Fusion>& fusions) const {
    std::vector<Fusion> alike = fusions;
    std::erase_if(alike, [&](const Fusion& other) { return !flags_between(inputs_.fusion, other).empty(); });
    const Verdict verdict = judge_among(alike);
    return verdict.accuracy->match == Match::bounded || alike.size() == fusions.size() ? verdict
                                                                                       : judge_among(fusions);
  }

 private:
  [[nodiscard]] Verdict judge_among(const std::vector<Fusion>& fusions) const {
    const std::vector<Fusion> likely = likeliest(fusions);
    std::optional<Verdict> best;
    std::vector<std::string> also;
    for (const Fusion& fusion : likely) {
      Verdict verdict = judge_as(fusion, claim_.tolerance);
      require_claim_of_function(verdict, inputs_.fusion, fusion);
      const bool right = verdict.accuracy->match == Match::bounded;
      if (right && best && best->accuracy->match == Match::bounded)
        also.push_back(verdict.accuracy->arithmetic);
      if (!best || (right && also.empty())) best = verdict;
    }
    Verdict& verdict = *best;
    if (verdict.accuracy->match == Match::none) name_cause(verdict, likely.front());
    if (!also.empty()) verdict.notes.push_back("on this input these match as well: " + joined(also, "; "));
    if (claim_.required < Match::bounded)
      fail_match(verdict, claim_.required, "exp and rsqrt are approximate, so no bits are predicted");
    return verdict;
  }

  [[nodiscard]] FusedInputs with(const Fusion& fusion) const {
    FusedInputs inputs = inputs_;
    inputs.fusion = fusion;
    return inputs;
  }

  [[nodiscard]] std::vector<Quantizer> quantizers() const {
    std::vector<Quantizer> all;
    for (const ScaleFormat format : {ScaleFormat::fp32, ScaleFormat::ue8m0}) {
      for (const auto& [recipe, name] : names_of(Recipe{})) {
        if (claim_.recipe.value_or(recipe) != recipe || claim_.scale_format.value_or(format) != format)
          continue;
        all.push_back({recipe, format, quantized_.scaling, claim_.has_static_scale(), inputs_.input.type,
                       quantized_.values.type, quantized_.scales.type});
      }
    }
    return all;
  }

  // Those that leave the fewest wrong bytes in the first rows, which spares most of them a whole pass.
  [[nodiscard]] std::vector<Fusion> likeliest(const std::vector<Fusion>& fusions) const {
    if (fusions.size() == 1) return fusions;
    constexpr int64_t kSampledElements = 1 << 16;
    const Extent extent = inputs_.extent();
    const int64_t rows = std::min(extent.rows, kSampledElements / std::max<int64_t>(extent.columns, 1) + 1);
    std::vector<Fusion> found;
    int64_t fewest = kNowhere;
    for (const Fusion& fusion : fusions) {
      FusedInputs inputs = with(fusion);
      inputs.input.rows = rows;
      const OwnedFusedValues values = produce(backend_, inputs);
      const CodeRangeSurvey codes{quantizers().front(), values.view, rows_of(quantized_, 0, rows)};
      const int64_t misses = backend_.run({codes}).misses.count;
      if (misses < fewest) found.clear();
      if (misses <= fewest) found.push_back(fusion);
      fewest = std::min(fewest, misses);
    }
    return found;
  }

  [[nodiscard]] Verdict judge_as(const Fusion& fusion, const std::optional<Tolerance>& tolerance) const {
    const OwnedFusedValues values = produce(backend_, with(fusion));
    Verdict verdict{.accuracy = Accuracy{.match = Match::bounded,
                                         .arithmetic = fusion_text(inputs_.producer, fusion),
                                         .checked = quantized_.values.size()}};
    const Quantizer quantizer =
        claim_.has_static_scale() ? quantizers().front() : judge_scales(verdict, values.view);
    require_right(verdict, backend_, CodeRangeSurvey{quantizer, values.view, quantized_, claim_.poisoned},
                  "FP8 values");
    if (result_.residual_out) {
      require_right(verdict, backend_, same_values(values.view.sums, *result_.residual_out, claim_.poisoned),
                    "elements of residual_out");
    }
    const std::optional<float> given = claim_.given_scale(quantized_.scales.type);
    if (given && verdict.status == Status::pass) {
      const float found = pick(backend_, quantized_.scales, Lattice::only(0), Lattice::only(0)).view.at(0, 0);
      if (!identical(found, *given))
        fail(verdict, fmt::format("the static scale is {:.9g}, not {:.9g}", found, *given));
    }
    judge_round_trip(verdict, backend_, quantized_, Element::fp32, values.view.exact, tolerance);
    note_equal_scales(verdict, backend_, quantized_);
    return verdict;
  }

  // Returns the recipe that comes nearest.
  Quantizer judge_scales(Verdict& verdict, const FusedValues& values) const {
    const OwnedMatrix least = find_amax(backend_, values.near, quantized_.scaling);
    const OwnedMatrix most = find_amax(backend_, values.far, quantized_.scaling);
    ScaleRangeSurvey nearest;
    int64_t fewest = kNowhere;
    for (const Quantizer& quantizer : quantizers()) {
      const ScaleRangeSurvey survey{quantizer,         least.view,     most.view,
                                    quantized_.scales, !claim_.recipe, claim_.poisoned};
      const int64_t misses = backend_.run({survey}).misses.count;
      if (misses == 0) return quantizer;
      if (misses < fewest) nearest = survey;
      fewest = std::min(fewest, misses);
    }
    require_right(verdict, backend_, nearest, "scales");
    return nearest.quantizer;
  }

  void name_cause(Verdict& verdict, const Fusion& nearest) const {
    for (const FusionFault& fault : faults_of(inputs_.producer, nearest)) {
      const Verdict replayed = judge_as(fault.fusion, std::nullopt);
      if (replayed.status != Status::pass) continue;
      verdict.accuracy->cause = fault.cause;
      verdict.reason.insert(0, fmt::format("this is the result of `{}`: ", replayed.accuracy->arithmetic));
      return;
    }
  }

  Backend& backend_;
  const FusedInputs& inputs_;
  const FusedResult& result_;
  const ScaledMatrix& quantized_;
  const Claim& claim_;
};

}  // namespace

OwnedFusedValues produce(Backend& backend, const FusedInputs& inputs) {
  const Extent extent = inputs.extent();
  OwnedFusedValues values;
  const auto plane = [&](int64_t columns) {
    const OwnedMatrix made = allocate_matrix(backend, Element::fp32, extent.rows, columns);
    values.memory.push_back(made.memory);
    return made.view;
  };
  values.view = {plane(extent.columns), plane(extent.columns), plane(extent.columns),
                 plane(inputs.fusion.residual ? extent.columns : 0)};
  const Matrix means = plane(inputs.producer == Producer::rmsnorm ? 1 : 0);
  backend.run({MeanSquareJob{inputs, means}});
  backend.run({FusedJob{inputs, means, values.view}});
  return values;
}

std::vector<Fusion> claimed_fusions(Producer producer, bool residual, const Claim& claim) {
  std::vector<Fusion> fusions{{.swiglu_limit = claim.swiglu_limit.value_or(kNoLimit), .residual = residual}};
  const auto branch = [&]<class T>(T Fusion::*option, const std::vector<T>& values) {
    for (Fusion fusion : std::exchange(fusions, {})) {
      for (const T value : values) {
        fusion.*option = value;
        fusions.push_back(fusion);
      }
    }
  };
  const auto claimed_or_all = []<class T>(std::optional<T> claimed) {
    std::vector<T> values;
    for (const auto& each : names_of(T{})) {
      if (claimed.value_or(each.value) == each.value) values.push_back(each.value);
    }
    return values;
  };
  if (producer == Producer::swiglu) {
    branch(&Fusion::activation, claimed_or_all(claim.activation));
    branch(&Fusion::gate_layout, claimed_or_all(claim.gate_layout));
  } else {
    branch(&Fusion::epsilon, claim.epsilon ? std::vector{*claim.epsilon} : std::vector{1e-6F, 1e-5F});
  }
  branch(&Fusion::rounding, claimed_or_all(claim.rounding));
  return fusions;
}

void require_claim_of_function(Verdict& verdict, const Fusion& assumed, const Fusion& found) {
  const std::vector<std::string> flags = flags_between(assumed, found);
  if (flags.empty()) return;
  leave_undecided(verdict,
                  fmt::format("undecided: the result is right only as another function than {} with {}. "
                              "If the kernel is meant to compute that one, claim {}",
                              name_of(assumed.activation), name_of(assumed.gate_layout), joined(flags, " ")));
}

Verdict judge_fused(Backend& backend, FusedInputs inputs, const FusedResult& result, const Claim& claim) {
  const std::vector<Fusion> fusions = claimed_fusions(inputs.producer, inputs.fusion.residual, claim);
  inputs.fusion = fusions.front();
  if (!claim.is_proven) return FusedJudge(backend, inputs, result, claim).judge(fusions);
  return measure_round_trip(backend, result.quantized, Element::fp32, produce(backend, inputs).view.exact,
                            claim);
}

}  // namespace fp8bench
