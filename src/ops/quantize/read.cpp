// Reads another program's quantization.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "numerics/model/recipes.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

std::vector<ScaleReadings> scale_pairings(DumpReader& dump, const Tensor& quantized, const Claim& claim,
                                          bool fixed_scale, const std::vector<Granularity>& allowed) {
  using enum Granularity;
  const Tensor& scales = dump.scales("scale");
  if (fixed_scale && claim.granularity.value_or(tensor) != tensor) {
    throw InputError(fmt::format("a static scale is per tensor, not per {}", name_of(*claim.granularity)));
  }
  const std::optional<Granularity> claimed = fixed_scale ? tensor : claim.granularity;
  std::vector<ScaleReadings> orders = read_scales(dump.home(), quantized, scales,
                                                  {.allowed = claimed ? std::vector{*claimed} : allowed,
                                                   .any_group_size = true,
                                                   .down_columns = std::ranges::count(allowed, column) > 0},
                                                  claim);
  // On a square matrix, [M, 1] means rows and [1, K] columns. Only flat scales leave that open.
  ScaleReadings& found = orders.front();
  const int64_t rows = found.front().operand.grid().rows;
  if (has_mx_groups(found.front().operand.scaling)) return orders;
  if (scales.shape.size() > 1) std::erase_if(found, [=](auto& x) { return x.operand.grid().rows != rows; });
  return orders;
}

}  // namespace

std::vector<Reading> read_quantized(DumpReader& dump, const Claim& claim, const QuantizedDump& kind) {
  const Tensor& quantized = dump.fp8("quantized");
  const ScaleChoice scale = claim.scale.value_or(ScaleChoice{});
  const auto orders = scale_pairings(
      dump, quantized, claim, kind.others.has("input") && claim.has_static_scale(), kind.granularities);
  Tensors others = kind.others;
  if (others.has("input") && !claim.has_static_scale() && dump.has("scale_ub")) {
    const Matrix cap = dump.wide("scale_ub", 1, 1, "its being one cap on amax");
    if (const float value = *with_scale_ub({}, dump.home(), cap).scale_ub; !(value > 0))
      throw InputError(fmt::format("scale_ub is {}, but must be above 0", value));
    others.bind("scale_ub", cap);
  }
  const auto bound = [&](const StoredOperand& stored) {
    Reading reading{.tensors = others,
                    .against = others.has("input") ? Against::input : Against::dequantized};
    reading.bind("quantized", "scale", stored);
    return reading;
  };
  std::vector<Reading> readings;
  for (const StoredOperand& stored : orders.front()) {
    const Scaling& scaling = stored.operand.scaling;
    const Granularity granularity = granularity_of(stored.operand);
    Reading& reading = readings.emplace_back(bound(stored));
    reading.spec = {
        .op = kind.op,
        .m = quantized.rows(),
        .k = quantized.columns(),
        .shape = quantized.shape.empty() ? std::vector<int64_t>{1} : quantized.shape,
        .dtype = wide_type_of(kind.wide),
        .format = *quantized.fp8_format(),
        .granularity = granularity,
        .group_size = granularity == Granularity::group ? static_cast<int>(scaling.columns) : kScaleBlock,
        .scale_source = scale.source,
        .scale = scale.value,
        .scale_format =
            claim.scale_format.value_or(is_mx(granularity) ? ScaleFormat::ue8m0 : ScaleFormat::fp32),
        .scale_layout = stored.operand.scale_layout,
        .recipe = claim.recipe.value_or(Recipe::standard)};
    for (auto other = orders.begin() + 1; other != orders.end(); ++other)
      reading.other_orders.push_back({other->front().transposed, bound(other->front()).tensors});
  }
  return readings;
}

std::vector<Reading> read_tensor(DumpReader& dump, const Claim& claim, const std::string& op) {
  using enum Granularity;
  const Tensor& quantized = dump.fp8("quantized");
  const bool has_out = dump.has("out");
  Tensors wide;
  const auto take = [&](const std::string& name) {
    wide.bind(name, dump.wide(name, quantized.rows(), quantized.columns(), quantized.describe()));
  };
  if (has_out) take("out");
  if (dump.has("input") || !has_out) take("input");
  std::vector<Reading> readings = read_quantized(
      dump, claim,
      {op, wide[has_out ? "out" : "input"].type, {tensor, row, column, group, block, mx, mx_block}, wide});
  if (quantized.elements() == 0) return readings;
  for (Reading& reading : readings) {
    // A dequantization's input shows the quantization too.
    Case of_quantizer = reading.spec;
    of_quantizer.op = "quantize";
    if (has_out && wide.has("input")) reading.judge_as(of_quantizer);
    reading.judge_as(reading.spec);
  }
  return readings;
}

}  // namespace fp8bench
