// Tries one way of computing a fused quantizer on its whole result, or on one row of it.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/judge/equal_scales.hpp"
#include "numerics/judge/fused_judge.hpp"
#include "numerics/judge/mx_scales.hpp"
#include "numerics/judge/round_trip.hpp"
#include "numerics/judge/scale_floor.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {

// Compares one result with one way after another.
class WayTester {
 public:
  WayTester(Backend& backend, const FusedInputs& inputs, const FusedResult& result, const Claim& claim)
      : backend_(backend), inputs_(inputs), result_(result), quantized_(result.quantized), claim_(claim) {}

  // The wrong FP8 values among some columns.
  [[nodiscard]] int64_t misses_in(const FusedWay& way, const Lattice& columns) const {
    const OwnedFusedValues values = produce(backend_, with(way), columns);
    const auto part = [&](const Matrix& matrix, const Scaling& scaling) {
      return pick(backend_, matrix, Lattice::over(quantized_.values.rows), columns, scaling);
    };
    const OwnedMatrix codes = part(quantized_.values, kPerElement);
    const OwnedMatrix scales = part(quantized_.scales, quantized_.scaling);
    return backend_
        .run({CodeRangeSurvey{quantizers().front(), values.view, {codes.view, scales.view, kPerElement}}})
        .misses.count;
  }

  // `wrong` gets a place that refutes the way, if one does.
  [[nodiscard]] Verdict judge(const FusedWay& way, Miss& wrong, bool measures) const {
    const OwnedFusedValues values = produce(backend_, with(way));
    Verdict verdict{
        .accuracy =
            Accuracy{.match = Match::bounded, .arithmetic = name(way), .checked = quantized_.values.size()}};
    const auto require = [&](const auto& survey, std::string_view noun) {
      if (verdict.status != Status::pass) return;
      const Misses misses = backend_.run({survey}).misses;
      if (misses.count == 0) return;
      wrong = misses.worst;
      verdict.accuracy->match = Match::none;
      verdict.accuracy->mismatches = misses.count;
      fail(verdict, measures ? diagnose_survey(backend_, survey, noun) : "");
    };
    Quantizer quantizer = quantizers().front();
    if (!claim_.has_static_scale()) {
      const OwnedMatrix least = find_amax(backend_, values.view.near, quantized_.scaling);
      const OwnedMatrix most = find_amax(backend_, values.view.far, quantized_.scaling);
      const OwnedMatrix with_nan = amax_with_nan(backend_, values.view.far, quantized_, claim_);
      const ScaleRangeSurvey scales = nearest_recipe(least.view, most.view, with_nan.view);
      quantizer = scales.quantizer;
      require(scales, "scales");
      if (verdict.status != Status::pass) wrong.column = 0;
    }
    require(CodeRangeSurvey{quantizer, values.view, quantized_, claim_.poisoned}, "FP8 values");
    if (!measures) return verdict;
    if (result_.residual_out) {
      require_right(verdict, backend_, same_values(values.view.sums, *result_.residual_out, claim_.poisoned),
                    "elements of residual_out");
    }
    const std::optional<float> given = claim_.given_scale(quantized_.scales.type);
    if (given && verdict.status == Status::pass) {
      const float found = only_value(backend_, quantized_.scales);
      if (!identical(found, *given))
        fail(verdict, fmt::format("the static scale is {:.9g}, not {:.9g}", found, *given));
    }
    judge_round_trip(verdict, backend_, quantized_, Element::fp32, values.view.exact, claim_.tolerance);
    judge_scale_padding(verdict, backend_, quantized_.scales, claim_);
    note_equal_scales(verdict, backend_, quantized_);
    return verdict;
  }

  [[nodiscard]] std::string name(const FusedWay& way) const {
    return inputs_.input_tolerance >= 0 ? fmt::format("input, to within {}", inputs_.input_tolerance)
                                        : describe_way(inputs_.producer, way);
  }

 private:
  [[nodiscard]] FusedInputs with(const FusedWay& way) const {
    FusedInputs inputs = inputs_;
    inputs.fusion = way.fusion;
    inputs.roundings = way.roundings;
    return inputs;
  }

  [[nodiscard]] std::vector<Quantizer> quantizers() const {
    std::vector<Quantizer> all;
    for (const ScaleFormat format : {ScaleFormat::fp32, ScaleFormat::ue8m0}) {
      for (const auto& [recipe, name] : names_of(Recipe{})) {
        if (claim_.recipe.value_or(recipe) != recipe || claim_.scale_format.value_or(format) != format)
          continue;
        if (!claim_.recipe && !is_worth_trying(recipe, format, quantized_.scaling)) continue;
        Quantizer& quantizer =
            all.emplace_back(Quantizer{recipe, format, quantized_.scaling, claim_.has_static_scale(),
                                       inputs_.input.type, quantized_.values.type, quantized_.scales.type});
        quantizer.most_amax = claim_.scale_ub.value_or(quantizer.most_amax);
      }
    }
    return all;
  }

  [[nodiscard]] ScaleRangeSurvey nearest_recipe(const Matrix& least_amax, const Matrix& most_amax,
                                                const Matrix& with_nan) const {
    ScaleRangeSurvey nearest;
    int64_t fewest = kNowhere;
    const auto try_out = [&](const Quantizer& quantizer) {
      if (fewest == 0) return;
      const ScaleRangeSurvey survey{quantizer,      least_amax,      most_amax, quantized_.scales,
                                    !claim_.recipe, claim_.poisoned, {},        with_nan};
      const int64_t misses = backend_.run({survey}).misses.count;
      if (misses < fewest) nearest = survey;
      fewest = std::min(fewest, misses);
    };
    for (const Quantizer& quantizer : quantizers()) try_out(quantizer);
    for (Quantizer quantizer : quantizers()) {
      if (fewest > 0 && !claim_.recipe && quantizer.recipe == Recipe::standard)
        try_out(with_floor_of(backend_, quantized_.scales, quantizer));
      // vLLM's fused kernels give groups the floor that its plain ones give rows.
      quantizer.least_scale = highest_floor(quantizer);
      if (claim_.recipe == Recipe::vllm && claim_.is_foreign()) try_out(quantizer);
    }
    return nearest;
  }

  Backend& backend_;
  FusedInputs inputs_;
  FusedResult result_;
  ScaledMatrix quantized_;
  Claim claim_;
};

// A host copy of one row, on which hundreds of ways can be tried in the time that one takes on the whole
// result.
class Witness {
 public:
  Witness(Backend& backend, const FusedInputs& inputs, const ScaledMatrix& result, const Claim& claim,
          const Miss& at)
      : backend_(backend),
        row_(at.row),
        tester_(host_backend(), copy(inputs), {copy(result)}, of_row(claim, result)) {
    constexpr int64_t kColumns = 512;
    const int64_t count = std::min(kColumns, result.values.columns);
    const int64_t first = std::clamp<int64_t>(at.column - count / 2, 0, result.values.columns - count);
    columns_ = {first, first + count - 1, count};
  }

  [[nodiscard]] int64_t misses(const FusedWay& way) const { return tester_.misses_in(way, columns_); }
  [[nodiscard]] bool allows(const FusedWay& way) const {
    Miss unused;
    return misses(way) == 0 && tester_.judge(way, unused, false).status == Status::pass;
  }

 private:
  // A scale that other rows share is taken as it is.
  static Claim of_row(Claim claim, const ScaledMatrix& result) {
    if (result.scaling.rows != 1) claim.scale = {ScaleSource::calibrated};
    return claim;
  }

  Matrix take(const Matrix& matrix, int64_t row, int64_t rows_of_a_scale = 1) {
    if (matrix.data == nullptr) return {};
    return kept_
        .emplace_back(
            pick(backend_, matrix, Lattice::only(row), Lattice::over(matrix.columns), {rows_of_a_scale, 1}))
        .view;
  }

  FusedInputs copy(FusedInputs inputs) {
    inputs.input = take(inputs.input, row_);
    inputs.residual = take(inputs.residual, row_);
    inputs.weight = take(inputs.weight, 0);
    inputs.row_weights = take(transposed(inputs.row_weights), row_);
    return inputs;
  }

  ScaledMatrix copy(const ScaledMatrix& result) {
    return {take(result.values, row_), take(result.scales, row_, result.scaling.rows), result.scaling};
  }

  Backend& backend_;
  int64_t row_;
  std::vector<OwnedMatrix> kept_;
  WayTester tester_;
  Lattice columns_;
};

}  // namespace fp8bench
