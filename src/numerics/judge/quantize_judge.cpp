#include "numerics/judge/quantize_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/core/names.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/causes/quantize_causes.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/equal_scales.hpp"
#include "numerics/judge/fused_judge.hpp"
#include "numerics/judge/mx_scales.hpp"
#include "numerics/judge/round_trip.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/judge/scale_floor.hpp"

namespace fp8bench {
namespace {

// Host copies of a lattice of elements, each with a scale of its own.
class ElementSample {
 public:
  ElementSample(Backend& backend, const Matrix& shape)
      : backend_(backend),
        rows_(Lattice::over(shape.rows, kSide)),
        columns_(Lattice::over(shape.columns, kSide)) {}

  Matrix of(const Matrix& matrix, const Scaling& scaling = kPerElement) {
    if (matrix.data == nullptr) return {};
    return kept_.emplace_back(pick(backend_, matrix, rows_, columns_, scaling)).view;
  }
  ScaledMatrix of(const ScaledMatrix& matrix) {
    return {of(matrix.values), of(matrix.scales, matrix.scaling), kPerElement};
  }

 private:
  static constexpr int64_t kSide = 32;
  Backend& backend_;
  Lattice rows_;
  Lattice columns_;
  std::vector<OwnedMatrix> kept_;
};

// Whether the engine that a recipe is named for has this granularity. SGLang's groups are lmdeploy's but for
// their least scale, so they are named only where that tells them apart.
bool is_native(Recipe recipe, const Scaling& scaling) {
  const Granularity granularity = granularity_of(scaling);
  switch (recipe) {
    case Recipe::standard: return true;
    case Recipe::sglang: return granularity == Granularity::tensor;
    case Recipe::tensorrt_llm: return granularity <= Granularity::column;
    case Recipe::vllm: return granularity != Granularity::column && granularity != Granularity::block;
    case Recipe::lmdeploy: return granularity == Granularity::group;
    case Recipe::deepgemm: return granularity >= Granularity::group;
    default: return has_mx_groups(scaling);
  }
}

class QuantizeJudge {
 public:
  QuantizeJudge(Backend& backend, const Matrix& input, const ScaledMatrix& result, const Claim& claim)
      : backend_(backend), input_(input), result_(result), claim_(claim), trials_(backend) {
    if (!claim.has_static_scale()) amax_ = find_amax(backend, input, result.scaling);
    amax_with_nan_ = amax_with_nan(backend, input, result, claim);
  }

  Verdict judge() {
    const std::vector<Quantizer> all = candidates();
    Verdict verdict{.accuracy = Accuracy{.match = Match::none, .checked = input_.size()}};
    for (const Match level : {Match::exact, Match::bounded}) {
      std::vector<Quantizer> found = matching(all, level);
      if (found.empty() && level == Match::bounded) found = matching(with_own_floor(all), level);
      if (found.empty()) continue;
      verdict.accuracy->match = level;
      name_recipes(verdict, found);
      if (level == Match::bounded) note_free_scales(verdict, found.front());
      if (&backend_ != &host_backend()) repeat_on_host(verdict, found.front(), level);
      break;
    }
    // A quantizer has no order of sums to differ in, so `rounding` asks for `exact`.
    const Match required = claim_.required >= Match::bounded ? Match::bounded : Match::exact;
    if (verdict.status == Status::pass && *verdict.accuracy->match > required)
      explain_failure(verdict, all, required);
    check_given_scale(verdict);
    if (claim_.representable && verdict.status == Status::pass) check_origin(verdict, all.front());
    judge_round_trip(verdict, backend_, result_, input_.type, input_, claim_.tolerance);
    judge_scale_padding(verdict, backend_, result_.scales, claim_);
    note_equal_scales(verdict, backend_, result_);
    note_saturation(verdict);
    return verdict;
  }

 private:
  [[nodiscard]] std::vector<Quantizer> candidates() const {
    std::vector<Quantizer> all;
    for (const bool native : {true, false}) {
      for (const ScaleFormat format : {ScaleFormat::fp32, ScaleFormat::ue8m0}) {
        for (const auto& [recipe, name] : names_of(Recipe{})) {
          if (is_native(recipe, result_.scaling) != native) continue;
          if (!claim_.recipe && !is_worth_trying(recipe, format, result_.scaling)) continue;
          if (claim_.recipe.value_or(recipe) != recipe || claim_.scale_format.value_or(format) != format)
            continue;
          add(all, {recipe, format, result_.scaling, claim_.has_static_scale(), input_.type,
                    result_.values.type, result_.scales.type});
        }
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<Quantizer> with_own_floor(const std::vector<Quantizer>& all) const {
    std::vector<Quantizer> floored;
    for (const Quantizer& quantizer : all) {
      if (claim_.recipe || claim_.has_static_scale() || quantizer.recipe != Recipe::standard) continue;
      floored.push_back(with_floor_of(backend_, result_.scales, quantizer));
    }
    return floored;
  }

  void add(std::vector<Quantizer>& all, Quantizer quantizer) const {
    quantizer.most_amax = claim_.scale_ub.value_or(quantizer.most_amax);
    const auto alike = [&](const Quantizer& other) { return other.encodes_like(quantizer); };
    // With a static scale, a recipe is no more than its way of encoding.
    if (!claim_.has_static_scale() || std::none_of(all.begin(), all.end(), alike)) all.push_back(quantizer);
    // TensorRT-LLM once divided by a tensor's scale, and an engine's file may be that old.
    const bool may_be_older = claim_.origin == Origin::file && !claim_.poisoned;
    if (!may_be_older || quantizer.recipe != Recipe::tensorrt_llm || !quantizer.scaling.is_tensor() ||
        (claim_.has_static_scale() && !claim_.recipe)) {
      return;
    }
    quantizer.other_method = ScaleMethod::by_division;
    all.push_back(quantizer);
  }

  [[nodiscard]] ScaleSurvey scale_survey(const Quantizer& quantizer, Match level) const {
    const Matrix scales = claim_.has_static_scale() ? Matrix{} : result_.scales;
    ScaleSurvey survey{quantizer, amax_.view, scales, level == Match::exact ? 0 : kDivisionError,
                       claim_.poisoned};
    survey.amax_with_nan = amax_with_nan_.view;
    // Zeros come back as zeros, whatever their scale.
    if (level == Match::bounded && !claim_.recipe) survey.of_zeros = {0, largest_of(Element::fp32)};
    return survey;
  }

  [[nodiscard]] CodeSurvey code_survey(const Quantizer& quantizer, Match level) const {
    return {{quantizer, input_, {amax_.view, result_.scaling}, result_},
            level == Match::exact ? CodeSurvey::Test::exact : CodeSurvey::Test::bounded,
            claim_.poisoned};
  }

  std::vector<Quantizer> matching(const std::vector<Quantizer>& all, Match level) {
    std::vector<Quantizer> found;
    std::vector<std::pair<Quantizer, bool>> codes_right;
    for (const Quantizer& quantizer : all) {
      if (!backend_.run({scale_survey(quantizer, level)}).right()) continue;
      const auto known = std::find_if(codes_right.begin(), codes_right.end(),
                                      [&](const auto& tried) { return tried.first.encodes_like(quantizer); });
      const bool right =
          known != codes_right.end() ? known->second : trials_.is_right(code_survey(quantizer, level));
      codes_right.emplace_back(quantizer, right);
      if (right && (found.empty() || found.back().recipe != quantizer.recipe ||
                    found.back().scale_format != quantizer.scale_format))
        found.push_back(quantizer);
    }
    // Of those that are only near, one that gives the very scales is the likeliest producer.
    if (level == Match::bounded) {
      const auto best = std::find_if(found.begin(), found.end(), [&](const Quantizer& quantizer) {
        return backend_.run({scale_survey(quantizer, Match::exact)}).right();
      });
      if (best != found.end()) std::rotate(found.begin(), best, best + 1);
    }
    return found;
  }

  void name_recipes(Verdict& verdict, const std::vector<Quantizer>& found) const {
    const Quantizer& first = found.front();
    verdict.accuracy->arithmetic = name_of(first.recipe);
    if (!claim_.scale_format && first.scale_format == ScaleFormat::ue8m0 && !is_mx_rule(first.recipe)) {
      verdict.notes.emplace_back("the scales are rounded up to powers of two (ue8m0)");
    }
    if (first.least_scale > 0)
      verdict.notes.push_back(fmt::format("its scales have a floor of {:.3g}", first.least_scale));
    std::string others;
    for (const Quantizer& other : found) {
      if (other.recipe == first.recipe || other.scale_format != first.scale_format) continue;
      if (!is_native(other.recipe, other.scaling)) continue;
      others += fmt::format("{}{}", others.empty() ? "" : ", ", name_of(other.recipe));
    }
    if (!others.empty()) verdict.notes.push_back("on this input these recipes match as well: " + others);
  }

  static void note_saturation(Verdict& verdict) {
    const std::optional<Recipe> recipe = from_name<Recipe>(verdict.accuracy->arithmetic);
    const double share = verdict.accuracy->saturated_share.value_or(0);
    if (verdict.status != Status::pass || !recipe || !is_mx_rule(*recipe) || share == 0) return;
    verdict.notes.push_back(
        fmt::format("this rule can round a scale down, so {:.2g}% of the values saturate", 100 * share));
  }

  void note_free_scales(Verdict& verdict, const Quantizer& quantizer) {
    ScaleSurvey strict = scale_survey(quantizer, Match::bounded);
    strict.of_zeros = {};
    const Misses misses = backend_.run({strict}).misses;
    if (misses.count == 0) return;
    verdict.notes.push_back(
        fmt::format("where amax is 0 the scale is {:.9g}, which is harmless but not the recipe's {:.9g}",
                    misses.first.found, misses.first.expected));
  }

  void repeat_on_host(Verdict& verdict, const Quantizer& quantizer, Match level) {
    ElementSample sample(backend_, input_);
    const ScaledMatrix result = sample.of(result_);
    ScaleSurvey scales = scale_survey(quantizer, level);
    scales.amax = sample.of(amax_.view, result_.scaling);
    scales.amax_with_nan = sample.of(amax_with_nan_.view, result_.scaling);
    if (!claim_.has_static_scale()) scales.scales = result.scales;
    CodeSurvey codes = code_survey(quantizer, level);
    codes.job = {quantizer, sample.of(input_), {scales.amax, result.scaling}, result};
    fail_by_host_sample(verdict, host_backend().run({scales}));
    fail_by_host_sample(verdict, host_backend().run({codes}));
  }

  // Blames the scales if no recipe gives them, and otherwise the codes.
  void explain_failure(Verdict& verdict, const std::vector<Quantizer>& all, Match level) {
    Quantizer nearest;
    int64_t wrong_scales = kNowhere;
    for (const Quantizer& quantizer : all) {
      const int64_t wrong = backend_.run({scale_survey(quantizer, level)}).misses.count;
      if (wrong >= wrong_scales) continue;
      nearest = quantizer;
      wrong_scales = wrong;
    }
    const auto explain = [&](auto survey, std::string_view noun) {
      return diagnose(backend_, survey.extent(), noun, 0, [&](const TileMarks& tiles) {
        survey.tiles = tiles;
        const Facts facts = backend_.run({survey});
        verdict.accuracy->mismatches = facts.misses.count;
        return facts;
      });
    };
    if (verdict.accuracy->match == Match::none) verdict.accuracy->arithmetic = name_of(nearest.recipe);
    std::string reason = wrong_scales > 0 ? explain(scale_survey(nearest, level), "scales")
                                          : explain(code_survey(nearest, level), "FP8 values");
    if (wrong_scales > 0 && result_.scaling.is_tensor() && !claim_.poisoned &&
        trials_.is_right(code_survey(nearest, level))) {
      reason += "; the FP8 values agree with this scale, so if it was given in advance, pass --scale static";
    }
    fail_match(verdict, level, reason);
    if (verdict.accuracy->match == Match::none) name_cause(verdict, all, nearest, level);
  }

  void name_cause(Verdict& verdict, const std::vector<Quantizer>& all, const Quantizer& nearest,
                  Match level) {
    const ScaleSurvey scales = scale_survey(nearest, level);
    const QuantizeCause cause =
        find_cause({backend_, trials_, scales, code_survey(nearest, level), result_, all});
    verdict.accuracy->cause = cause.name;
    if (!cause.name.empty()) {
      verdict.reason.insert(0, cause.sentence + ": ");
    } else if (constant_gain(backend_.run({scales})) != 0) {
      verdict.accuracy->cause = "gain";
    }
  }

  void check_given_scale(Verdict& verdict) {
    const std::optional<float> given = claim_.given_scale(result_.scales.type);
    if (!given) return;
    const float found = only_value(backend_, result_.scales);
    if (identical(found, *given)) return;
    verdict.accuracy->match = Match::none;
    fail(verdict,
         fmt::format("the static scale was overwritten: expected {:.9g}, found {:.9g}", *given, found));
  }

  void check_origin(Verdict& verdict, const Quantizer& quantizer) {
    constexpr double kScaleError = 1.3e-6;
    constexpr double kMostCodesChanged = 1e-4;
    if (input_.size() == 0) return;
    const Generator origin(*claim_.representable, input_.type);
    const ScaleSurvey scales{
        .scales = result_.scales, .relative_error = kScaleError, .against_origin = true, .origin = origin};
    CodeSurvey codes = code_survey(quantizer, Match::exact);
    codes.test = CodeSurvey::Test::origin;
    codes.origin = origin;
    const std::string lead = "representable data did not come back: ";
    if (!backend_.run({scales}).right())
      return fail(verdict, lead + diagnose_survey(backend_, scales, "scales"));
    const auto changed = static_cast<double>(backend_.run({codes}).misses.count);
    if (changed > kMostCodesChanged * static_cast<double>(input_.size())) {
      fail(verdict, lead + diagnose_survey(backend_, codes, "FP8 values"));
    }
  }

  Backend& backend_;
  const Matrix& input_;
  const ScaledMatrix& result_;
  const Claim& claim_;
  CodeTrials trials_;
  OwnedMatrix amax_;
  OwnedMatrix amax_with_nan_;
};

}  // namespace

Verdict judge_quantize(Backend& backend, const Matrix& input, const ScaledMatrix& result,
                       const Claim& claim) {
  if (claim.input_tolerance && !claim.is_proven)
    return judge_fused(backend, {.input = input, .input_tolerance = *claim.input_tolerance}, {result}, claim);
  if (claim.is_proven && !claim.representable)
    return measure_round_trip(backend, result, input.type, input, claim);
  Verdict verdict = QuantizeJudge(backend, input, result, claim).judge();
  if (claim.is_proven) verdict.accuracy->match.reset();
  return verdict;
}

Verdict judge_dequantize(Backend& backend, const ScaledMatrix& quantized, const Matrix& out,
                         const std::optional<Matrix>& input, const Claim& claim) {
  if (claim.tolerance && claim.tolerance->alone) {
    const OwnedMatrix exact = allocate_matrix(backend, Element::fp32, out.rows, out.columns);
    dequantize(backend, quantized, exact.view);
    Claim of_out = claim;
    if (claim.tolerance->against != Against::dequantized)
      return measure_round_trip(backend, {out}, Element::fp32, input, claim);
    of_out.tolerance->against = Against::input;
    Verdict verdict = measure_round_trip(backend, {out}, Element::fp32, exact.view, of_out);
    verdict.accuracy->kernel_error = std::exchange(verdict.accuracy->quantization_error, std::nullopt);
    return verdict;
  }
  if (claim.is_proven) return measure_round_trip(backend, quantized, out.type, input, claim);
  const DequantizeSurvey survey{{quantized, out}, claim.poisoned};
  const Facts facts = backend.run({survey});
  Verdict verdict{.accuracy = Accuracy{.match = facts.right() ? Match::exact : Match::none,
                                       .arithmetic = "fp32 product",
                                       .checked = facts.checked,
                                       .mismatches = facts.misses.count,
                                       .non_finite = facts.non_finite}};
  if (!facts.right()) {
    fail(verdict, diagnose_survey(backend, survey, "elements"));
    if (constant_gain(facts) != 0) verdict.accuracy->cause = "gain";
  } else if (&backend != &host_backend()) {
    ElementSample sample(backend, out);
    const DequantizeSurvey repeat{{sample.of(quantized), sample.of(out)}, claim.poisoned};
    fail_by_host_sample(verdict, host_backend().run({repeat}));
  }
  judge_round_trip(verdict, backend, quantized, out.type, input, claim.tolerance);
  note_equal_scales(verdict, backend, quantized);
  return verdict;
}

}  // namespace fp8bench
