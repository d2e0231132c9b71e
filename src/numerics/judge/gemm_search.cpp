#include "numerics/judge/gemm_search.hpp"

#include <algorithm>
#include <array>

namespace fp8bench {
namespace {

constexpr std::array kUsualSplits{1, 2, 4, 3, 8, 6, 5, 7, 16, 9, 10, 12, 14, 24, 32};

std::vector<ScaleOrder> usual_orders(const Factors& factors) {
  using First = ScaleOrder::First;
  std::vector<ScaleOrder> orders;
  for (const bool fused : {true, false}) {
    for (const First first : {First::scales, First::w_scale, First::x_scale})
      orders.push_back({first, fused});
    if (!factors.block_scaled() && !factors.has_addend()) break;  // there is no addition to fuse
  }
  return orders;
}

// Arithmetics often differ in only a few elements of a 16-bit output. So each element that refutes a
// candidate becomes a witness, which later candidates must explain before they cost a pass over the whole
// result.
class Search {
 public:
  Search(Expectations& expectations, GemmSample& sample, const GemmResults& results)
      : expectations_(expectations), sample_(sample), results_(results) {}

  std::optional<Attempt> run(const std::vector<Arithmetic>& candidates) {
    std::optional<Attempt> nearest;
    for (const Match level : {Match::exact, Match::rounding}) {
      for (const Arithmetic& arithmetic : candidates) {
        if (arithmetic.accumulate == Accumulate::fast && ++fast_tries_ == kLikelyTries)
          expect_all_fast(candidates);
        if (!plausible(level, arithmetic) || !affordable(arithmetic)) continue;
        if (level == Match::exact) {
          if (auto found = attempt(Match::exact, arithmetic)) return found;
        }
        if (!nearest) nearest = attempt(Match::rounding, arithmetic);
        if (nearest && level == Match::rounding) break;
      }
      if (nearest) break;
    }
    return nearest;
  }

 private:
  // A result that has none of the likeliest `fast` arithmetics will probably be tried with them all.
  static constexpr int kLikelyTries = 16;

  void expect_all_fast(std::vector<Arithmetic> candidates) {
    std::erase_if(candidates, [](const Arithmetic& each) { return each.accumulate != Accumulate::fast; });
    sample_.expectations().compute_ahead(candidates);
  }

  bool plausible(Match level, const Arithmetic& arithmetic) {
    // `precise` arithmetics of one tensor core differ only by rounding, so they stand or fall together.
    const Arithmetic plainest{.core = arithmetic.core, .late_bias = arithmetic.late_bias};
    if (arithmetic.accumulate == Accumulate::precise &&
        !sample_.compare(model_comparison(Match::rounding, plainest)).right()) {
      return false;
    }
    const GemmComparison comparison = model_comparison(level, arithmetic);
    const auto agrees = [&](GemmSample& sample) { return sample.compare(comparison).right(); };
    return std::all_of(witnesses_.begin(), witnesses_.end(), agrees) && agrees(sample_);
  }

  // Limits the number of whole products, the more so the larger they are.
  bool affordable(const Arithmetic& arithmetic) {
    const Arithmetic summation = expectations_.summation_of(arithmetic);
    if (std::find(summations_.begin(), summations_.end(), summation) != summations_.end()) return true;
    const double multiply_adds =
        static_cast<double>(results_.result.size()) * static_cast<double>(expectations_.factors().k());
    if (static_cast<double>(summations_.size()) >= std::clamp(0x1p33 / (multiply_adds + 1), 3.0, 16.0))
      return false;
    summations_.push_back(summation);
    return true;
  }

  std::optional<Attempt> attempt(Match level, const Arithmetic& arithmetic) {
    const GemmComparison comparison = model_comparison(level, arithmetic);
    const Facts facts = expectations_.compare(results_, comparison);
    if (facts.right()) return Attempt{level, comparison, facts};
    const Miss& miss = facts.misses.worst;
    witnesses_
        .emplace_back(expectations_.backend(), expectations_.inputs(), Lattice::only(miss.row),
                      Lattice::only(miss.column))
        .observe(results_);
    return std::nullopt;
  }

  Expectations& expectations_;
  GemmSample& sample_;
  const GemmResults& results_;
  std::vector<GemmSample> witnesses_;
  std::vector<Arithmetic> summations_;
  int fast_tries_ = 0;
};

}  // namespace

GemmComparison model_comparison(Match match, const Arithmetic& arithmetic) {
  return {.expected = Version::model,
          .test = match == Match::exact ? GemmComparison::Test::equal : GemmComparison::Test::near,
          .arithmetic = arithmetic};
}

bool can_add_bias_late(const Factors& factors, Element out) {
  return factors.has_addend() && bytes_of(out) == 2;
}

Arithmetic usual_arithmetic(const TensorCore& core, Accumulate accumulate, const Factors& factors) {
  const bool in_core =
      core.instruction == Instruction::bf16 || (core.instruction == Instruction::native && core.keeps_fp32());
  if (factors.is_mx() && in_core)
    return {.core = core, .accumulate = Accumulate::fast, .mx_scales = MxScales::in_core};
  const bool folds =
      factors.is_mx() && accumulate == Accumulate::fast && core.instruction == Instruction::native;
  return {.core = core, .accumulate = accumulate, .mx_scales = folds ? MxScales::folded : MxScales::promoted};
}

std::vector<Arithmetic> allowed_families(const Claim& claim, const Factors& factors) {
  const TensorCore& core = claim.core;
  std::vector<Arithmetic> families{
      usual_arithmetic(core, claim.accumulate.value_or(Accumulate::precise), factors)};
  const auto allow = [&](const Arithmetic& family) {
    if ((family.is_precise() || claim.accumulate != Accumulate::precise) &&
        std::ranges::count(families, family) == 0)
      families.push_back(family);
  };
  allow({core, Accumulate::precise});
  allow({core, Accumulate::fast});
  if (!factors.block_scaled() || core.instruction != Instruction::native) return families;
  // Block scales that are powers of two can be given to a tensor core as MXFP8's.
  if (core.keeps_fp32())
    allow({.core = core, .accumulate = Accumulate::fast, .mx_scales = MxScales::in_core});
  if (!factors.is_mx()) return families;
  allow(usual_arithmetic(core, Accumulate::fast, factors));
  if (const TensorCore wide = tensor_core_of(core.sm, Instruction::bf16); wide.verified())
    allow(usual_arithmetic(wide, Accumulate::precise, factors));
  return families;
}

std::vector<Arithmetic> usual_arithmetics(const std::vector<Arithmetic>& families, const Factors& factors,
                                          Element out) {
  const int64_t blocks = std::max<int64_t>(ceil_div(factors.k(), kPromotionLength), 1);
  const std::vector<ScaleOrder> orders = usual_orders(factors);
  std::vector<Arithmetic> candidates;
  for (const int splits : kUsualSplits) {
    if (splits > blocks) continue;
    for (const bool equal_runs : {false, true}) {
      if (equal_runs && blocks % splits == 0) continue;  // the two ways of splitting agree
      for (const Arithmetic& family : families) {
        for (const ScaleOrder& order : orders) {
          candidates.push_back(
              {family.core, family.accumulate, splits, equal_runs, order, false, family.mx_scales});
          if (family.mx_scales != MxScales::promoted) break;  // no scale is applied in fp32
        }
      }
    }
  }
  if (!can_add_bias_late(factors, out)) return candidates;
  for (std::size_t index = 0, count = candidates.size(); index < count; ++index) {
    Arithmetic late = candidates[index];
    late.late_bias = true;
    if (late.order.fused || factors.block_scaled()) candidates.push_back(late);
  }
  return candidates;
}

std::optional<Attempt> find_arithmetic(Expectations& expectations, GemmSample& sample,
                                       const GemmResults& results,
                                       const std::vector<Arithmetic>& candidates) {
  return Search(expectations, sample, results).run(candidates);
}

}  // namespace fp8bench
