#include "numerics/causes/quantize_causes.hpp"

#include <fmt/format.h>

#include <numbers>

#include "base/core/names.hpp"

namespace fp8bench {
namespace {

std::string replay_signed_amax(const WrongQuantization& wrong) {
  // A few scales that are powers of two could agree by chance.
  constexpr int64_t kEnoughPowers = 4;
  // A group with no positive value gets a negative scale, or the kernel's least one.
  constexpr ScaleRange kAtMostLeast{-kInfinity, 1e-4};
  if (wrong.scales.scales.data == nullptr || wrong.backend.run({wrong.scales}).right()) return "";
  const OwnedMatrix maxima =
      find_amax(wrong.backend, wrong.codes.job.input, wrong.result.scaling, AmaxKind::signed_max);
  for (const Quantizer& quantizer : wrong.quantizers) {
    ScaleSurvey truth = wrong.scales;
    truth.quantizer = quantizer;
    truth.relative_error = kDivisionError;
    truth.of_zeros = kAtMostLeast;
    ScaleSurvey faulty = truth;
    faulty.amax = maxima.view;
    if (!wrong.backend.run({faulty}).right()) continue;
    const int64_t explained = wrong.backend.run({truth}).misses.count;
    if (explained >= (quantizer.scale_format == ScaleFormat::ue8m0 ? kEnoughPowers : 1))
      return "the scales come from the largest value, not from the largest magnitude";
  }
  return "";
}

std::string replay_double_rounding(const WrongQuantization& wrong) {
  if (!wrong.backend.run({wrong.scales}).right()) return "";
  CodeSurvey faulty = wrong.codes;
  faulty.test = CodeSurvey::Test::exact;
  for (const Element type : {Element::bf16, Element::fp16}) {
    for (const ScaleMethod method :
         {ScaleMethod::by_division, ScaleMethod::by_reciprocal, ScaleMethod::by_amax}) {
      faulty.job.quantizer.quotient_type = type;
      faulty.job.quantizer.other_method = method;
      if (wrong.trials.is_right(faulty))
        return fmt::format("x/s was rounded to {} before it was rounded to FP8", name_of(wide_type_of(type)));
    }
  }
  return "";
}

std::string replay_ignored_cap(const WrongQuantization& wrong) {
  if (std::isinf(wrong.scales.quantizer.most_amax) || wrong.backend.run({wrong.scales}).right()) return "";
  for (const Quantizer& quantizer : wrong.quantizers) {
    ScaleSurvey faulty = wrong.scales;
    faulty.quantizer = quantizer;
    faulty.quantizer.most_amax = Quantizer().most_amax;
    if (wrong.backend.run({faulty}).right()) return "amax was not capped at scale_ub";
  }
  return "";
}

std::string replay_other_rounding(const WrongQuantization& wrong) {
  constexpr int64_t kEnoughScales = 4;
  if (wrong.scales.scales.data == nullptr || wrong.backend.run({wrong.scales}).misses.count < kEnoughScales)
    return "";
  const auto explains = [&](Recipe recipe, float rounds_up_from) {
    ScaleSurvey faulty = wrong.scales;
    faulty.quantizer.recipe = recipe;
    faulty.quantizer.scale_format = ScaleFormat::ue8m0;
    faulty.quantizer.rounds_up_from = rounds_up_from;
    faulty.of_zeros = {0, largest_of(Element::fp32)};
    return wrong.backend.run({faulty}).right();
  };
  if (explains(Recipe::standard, 0)) return "the scales are rounded up to powers of two";
  for (const auto& [recipe, name] : names_of(Recipe{})) {
    if (is_mx_rule(recipe) && explains(recipe, 0))
      return fmt::format("the scales' exponents follow the rule of `{}`", name);
  }
  if (explains(Recipe::standard, std::numbers::sqrt2_v<float>) || explains(Recipe::standard, 1.5F))
    return "the scales are rounded to the nearest power of two, so about half of the groups saturate";
  return explains(Recipe::standard, 2)
             ? "the scales are rounded down to powers of two, so most groups saturate"
             : "";
}

struct KnownQuantizerFault {
  const char* name;
  std::string (*replay)(const WrongQuantization&);  // says what happened, if the fault gives the result
};

constexpr KnownQuantizerFault kKnownQuantizerFaults[] = {
    {"scale_ub_ignored", replay_ignored_cap},
    {"amax_without_abs", replay_signed_amax},
    {"scale_rounding", replay_other_rounding},
    {"double_rounding", replay_double_rounding},
};

}  // namespace

QuantizeCause find_cause(const WrongQuantization& wrong) {
  for (const KnownQuantizerFault& fault : kKnownQuantizerFaults) {
    if (std::string sentence = fault.replay(wrong); !sentence.empty()) return {fault.name, sentence};
  }
  return {};
}

}  // namespace fp8bench
