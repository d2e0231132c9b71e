// Reads and judges another program's quantization.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/names.hpp"
#include "dump/scale_readings.hpp"
#include "ops/quantize/quantize.hpp"
#include "reference/quantize_judge.hpp"

namespace fp8bench {
namespace {

std::vector<Granularities> scale_pairings(const Tensor& quantized, const Tensor& scales, const Claims& claims,
                                          bool fixed_scale, const std::vector<Granularity>& allowed) {
  using enum Granularity;
  if (fixed_scale && claims.granularity.value_or(tensor) != tensor) {
    throw InputError(fmt::format("a static scale is per tensor, not per {}", name_of(*claims.granularity)));
  }
  const std::optional<Granularity> claimed = fixed_scale ? tensor : claims.granularity;
  std::vector<Granularities> orders =
      read_scales(quantized, scales,
                  {.allowed = claimed ? std::vector{*claimed} : allowed, .any_group_size = true}, claims);
  // On a square matrix, [M, 1] means rows and [1, K] columns. Only flat scales leave that open.
  Granularities& found = orders.front();
  const int64_t rows = found.front().matrix.scales.rows;
  if (scales.shape.size() > 1) std::erase_if(found, [=](auto& x) { return x.matrix.scales.rows != rows; });
  return orders;
}

}  // namespace

std::vector<Reading> read_quantized(DumpReader& dump, const Claims& claims, const QuantizedDump& kind,
                                    const std::function<Verdict(const ScaledMatrix&, Staging&)>& judge) {
  constexpr int64_t kManyElements = int64_t{1} << 24;
  const Tensor& quantized = dump.fp8("quantized");
  const ScaleChoice scale = claims.scale.value_or(ScaleChoice{});
  const auto judge_as = [=](const StoredOperand& stored, Staging& staged) {
    return judge(staged(stored.matrix), staged);
  };

  const auto orders =
      scale_pairings(quantized, dump.scales("scale"), claims,
                     kind.has_input && scale.source != ScaleSource::dynamic, kind.granularities);
  std::vector<Reading> readings;
  for (const StoredOperand& stored : orders.front()) {
    const ScaledMatrix& x = stored.matrix;
    readings.push_back({.spec = {.op = kind.op,
                                 .m = quantized.rows(),
                                 .k = quantized.columns(),
                                 .shape = quantized.shape.empty() ? std::vector<int64_t>{1} : quantized.shape,
                                 .dtype = wide_type_of(kind.wide),
                                 .format = *quantized.fp8_format(),
                                 .granularity = x.granularity,
                                 .group_size = x.group_size,
                                 .scale_source = scale.source,
                                 .scale = scale.value,
                                 .scale_format = claims.scale_format.value_or(ScaleFormat::fp32),
                                 .recipe = claims.recipe.value_or(Recipe::standard)},
                        .claims_of = kind.has_input ? "quantize" : kind.op,
                        .is_empty = x.values.size() == 0,
                        .is_large = x.values.size() > kManyElements,
                        .judge = [=](Staging& staged) { return judge_as(stored, staged); },
                        .notes = stored.notes});
    if (orders.size() > 1) {
      const StoredOperand& other = orders.back().front();
      readings.back().other_orders = {{other.transposed, [=](Staging& staged) {
                                         return judge_as(other, staged).status == Status::pass;
                                       }}};
    }
    std::set<std::string>& claimed = readings.back().claimed_keys;
    if (claims.recipe) claimed.insert("recipe");
    if (claims.scale) claimed.insert("scale");
    if (claims.scale_format) claimed.insert("scale_format");
  }
  return readings;
}

std::vector<Reading> read_tensor(DumpReader& dump, const Claims& claims, const std::string& op,
                                 Verdict (*judge)(Backend&, const SavedTensor&, const Claims&)) {
  using enum Granularity;
  const Tensor& quantized = dump.fp8("quantized");
  const auto alike = [&](const std::string& name) {
    return dump.wide(name, quantized.rows(), quantized.columns(), quantized.describe());
  };
  const auto out = dump.has("out") ? std::optional(alike("out")) : std::nullopt;
  const auto input = dump.has("input") || !out ? std::optional(alike("input")) : std::nullopt;
  return read_quantized(
      dump, claims,
      {op, out ? out->type : input->type, {tensor, row, column, group, block}, input.has_value()},
      [=](const ScaledMatrix& values, Staging& staged) {
        return judge(staged.backend(), {values, staged(input), staged(out)}, claims);
      });
}

QuantizeClaim saved_claim(const ScaledMatrix& quantized, const Claims& claims) {
  const ScaleChoice scale = claims.scale.value_or(ScaleChoice{});
  QuantizeClaim claim{.recipe = claims.recipe,
                      .scale_format = claims.scale_format,
                      .static_scale = scale.source != ScaleSource::dynamic,
                      .required = claims.required,
                      .poisoned = claims.poisoned,
                      .may_be_older = !claims.poisoned};
  if (scale.source == ScaleSource::given) claim.given_scale = round_to(quantized.scales.type, scale.value);
  return claim;
}

Verdict judge_saved_quantization(Backend& backend, const SavedTensor& saved, const Claims& claims) {
  return judge_quantize(backend, *saved.input, saved.quantized, saved_claim(saved.quantized, claims));
}

}  // namespace fp8bench
