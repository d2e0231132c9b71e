#include "numerics/judge/fused_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "numerics/judge/fused_trials.hpp"

namespace fp8bench {
namespace {

using Ways = std::vector<FusedWay>;

class FusedJudge {
 public:
  FusedJudge(Backend& backend, const FusedInputs& inputs, const FusedResult& result, const Claim& claim)
      : backend_(backend),
        inputs_(inputs),
        result_(result),
        claim_(claim),
        whole_(backend, inputs, result, claim) {}

  Verdict judge() {
    Verdict verdict = search();
    if (claim_.required < Match::bounded)
      fail_match(verdict, claim_.required, "exp and rsqrt are approximate, so no bits are predicted");
    return verdict;
  }

 private:
  Verdict search() {
    Miss unused;
    const Ways ways = allowed_ways();
    if (result_.quantized.values.size() == 0) return whole_.judge(ways.front(), unused, true);
    if (ways.size() > 1) add_witness({0, 0});
    std::optional<Verdict> verdict;
    if (const std::optional<FusedWay> right = first_right(ways, &verdict)) {
      note_equals(*verdict, ways, *right);
      require_claim_of_function(*verdict, right->fusion, claim_);
      return *verdict;
    }
    const FusedWay nearest = nearest_of(ways);
    const std::optional<FusionFault> fault = find_fault(nearest);
    // The quick tanh is coarse enough to pass for a near function, so those are ruled out first.
    if (!fault && first_right(with_quick_tanh(ways), &verdict)) return *verdict;
    Verdict failure = whole_.judge(nearest, unused, true);
    if (fault) {
      failure.accuracy->cause = fault->cause;
      failure.reason.insert(0, fmt::format("this is the result of `{}`: ", fault_name_));
    } else if (inputs_.producer == Producer::rmsnorm && !claim_.epsilon) {
      failure.reason += "; if its epsilon is neither 1e-6 nor 1e-5, claim --epsilon";
    }
    return failure;
  }

  [[nodiscard]] std::vector<Roundings> roundings_for(const Fusion& fusion) const {
    if (inputs_.input_tolerance >= 0) return {0};
    if (claim_.rounding) return {roundings_of(*claim_.rounding)};
    return all_roundings(inputs_.producer, fusion, inputs_.input.type);
  }

  [[nodiscard]] Ways ways_of(const std::vector<Fusion>& fusions) const {
    Ways ways;
    for (const Fusion& fusion : fusions) {
      for (const Roundings roundings : roundings_for(fusion)) ways.push_back({fusion, roundings});
    }
    return ways;
  }

  [[nodiscard]] Ways allowed_ways() const {
    if (inputs_.input_tolerance >= 0) return {{}};
    return ways_of(open_fusions(inputs_.producer, inputs_.fusion, claim_));
  }

  [[nodiscard]] Ways with_quick_tanh(Ways ways) const {
    const Activation activation = inputs_.fusion.activation;
    if (inputs_.producer == Producer::rmsnorm || inputs_.input_tolerance >= 0 || !claim_.is_foreign() ||
        claim_.rounding || activation == Activation::gelu || activation == Activation::relu2) {
      return {};
    }
    std::erase_if(ways, [&](const FusedWay& way) { return way.fusion != inputs_.fusion; });
    for (FusedWay& way : ways) way.roundings |= place::kQuickTanh;
    return ways;
  }

  void add_witness(const Miss& at) {
    witnesses_.emplace_front(backend_, inputs_, result_.quantized, claim_, at);
  }

  [[nodiscard]] bool is_plausible(const FusedWay& way) const {
    return std::ranges::all_of(witnesses_, [&](const Witness& witness) { return witness.allows(way); });
  }

  // Each way that fails on the whole result leaves a witness, which later ways must satisfy first.
  std::optional<FusedWay> first_right(const Ways& ways, std::optional<Verdict>* verdict = nullptr) {
    constexpr int kMostPasses = 24;
    int passes = 0;
    for (const FusedWay& way : ways) {
      if (!is_plausible(way)) continue;
      Miss wrong;
      Verdict found = whole_.judge(way, wrong, verdict != nullptr);
      if (wrong.row == kNowhere) {
        if (verdict != nullptr) *verdict = std::move(found);
        return way;
      }
      if (++passes == kMostPasses) break;
      if (result_.quantized.scaling.rows == 1 || wrong.column > 0) add_witness(wrong);
    }
    return std::nullopt;
  }

  // Says which of the named roundings and the other functions this input cannot tell from the one that
  // matched.
  void note_equals(Verdict& verdict, const Ways& ways, const FusedWay& right) {
    std::vector<std::string> also;
    const std::size_t flags = flags_to_claim(right.fusion, claim_).size();
    for (const FusedWay& way : ways) {
      const bool differs_in_one = (way.fusion == right.fusion) != (way.roundings == right.roundings);
      if (differs_in_one && is_named(way) && flags_to_claim(way.fusion, claim_).size() == flags &&
          first_right({way}))
        also.push_back(whole_.name(way));
    }
    if (!also.empty()) verdict.notes.push_back("on this input these match as well: " + joined(also, "; "));
  }

  [[nodiscard]] bool is_named(const FusedWay& way) const {
    const std::vector<Roundings> all = all_roundings(inputs_.producer, way.fusion, inputs_.input.type);
    return std::ranges::find(all, way.roundings) - all.begin() < std::ssize(names_of(Rounding{}));
  }

  // Of those that need no claim, the one with the fewest wrong values among the witnesses.
  [[nodiscard]] FusedWay nearest_of(Ways ways) const {
    const std::size_t flags = flags_to_claim(ways.front().fusion, claim_).size();
    std::erase_if(ways,
                  [&](const FusedWay& way) { return flags_to_claim(way.fusion, claim_).size() > flags; });
    std::vector<int64_t> misses(ways.size());
    for (std::size_t index = 0; index < ways.size(); ++index) {
      for (const Witness& witness : witnesses_) misses[index] += witness.misses(ways[index]);
    }
    return ways[std::ranges::min_element(misses) - misses.begin()];
  }

  std::optional<FusionFault> find_fault(const FusedWay& nearest) {
    if (inputs_.input_tolerance >= 0) return std::nullopt;
    if (witnesses_.empty()) add_witness({0, 0});
    const auto explains = [&](const Ways& ways) {
      const std::optional<FusedWay> found = first_right(ways);
      if (found) fault_name_ = whole_.name(*found);
      return found.has_value();
    };
    if (claim_.rounding) {
      Ways ways;
      for (const Roundings roundings : all_roundings(inputs_.producer, nearest.fusion, inputs_.input.type))
        ways.push_back({nearest.fusion, roundings});
      if (explains(ways)) return FusionFault{"other_rounding", nearest.fusion};
    }
    for (const FusionFault& fault : faults_of(inputs_.producer, nearest.fusion)) {
      if (explains(ways_of({fault.fusion}))) return fault;
    }
    return std::nullopt;
  }

  Backend& backend_;
  const FusedInputs& inputs_;
  const FusedResult& result_;
  const Claim& claim_;
  WayTester whole_;
  std::list<Witness> witnesses_;  // the latest first
  std::string fault_name_;
};

}  // namespace

OwnedFusedValues produce(Backend& backend, const FusedInputs& inputs, const std::optional<Lattice>& columns) {
  const Extent extent = inputs.extent();
  const Lattice taken = columns.value_or(Lattice::over(extent.columns));
  OwnedFusedValues values;
  const auto plane = [&](int64_t width) {
    const OwnedMatrix made = allocate_matrix(backend, Element::fp32, extent.rows, width);
    values.memory.push_back(made.memory);
    return made.view;
  };
  values.view = {plane(taken.count), plane(taken.count), plane(taken.count),
                 plane(inputs.fusion.residual ? taken.count : 0)};
  const Matrix means = plane(inputs.producer == Producer::rmsnorm ? 1 : 0);
  backend.run({MeanSquareJob{inputs, means}});
  backend.run({FusedJob{inputs, means, values.view, taken.first}});
  return values;
}

Verdict judge_fused(Backend& backend, FusedInputs inputs, const FusedResult& result, const Claim& claim) {
  inputs.fusion = claimed_fusion(inputs.fusion, claim);
  inputs.roundings = roundings_of(inputs.fusion.rounding);
  if (!claim.is_proven) return FusedJudge(backend, inputs, result, claim).judge();
  const OwnedFusedValues values = produce(backend, inputs);
  Verdict verdict = measure_round_trip(backend, result.quantized, Element::fp32, values.view.exact, claim);
  if (result.residual_out)
    require_right(verdict, backend, same_values(values.view.sums, *result.residual_out, claim.poisoned),
                  "elements of residual_out");
  return verdict;
}

}  // namespace fp8bench
