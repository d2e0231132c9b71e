// Reads another program's quantization.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "numerics/model/recipes.hpp"
#include "numerics/model/slices.hpp"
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

// Whether `quantized` is the cast of the input's transpose.
bool is_turned(const DumpReader& dump, const Tensor& quantized, const Claim& claim) {
  return dump.rank("input") >= 2 && dump.rows("input") == quantized.columns() &&
         dump.columns("input") == quantized.rows() &&
         (quantized.rows() != quantized.columns() || claim.is_transposed("input") ||
          claim.transpose == Transpose::only);
}

// It has the first copy's kind of scales. A tensor's scale may be saved only once.
void read_second_copy(DumpReader& dump, const Claim& claim, std::vector<Reading>& readings) {
  const Tensor& first = dump.fp8("quantized");
  const Tensor& second = dump.fp8("quantized_t");
  dump.fp8("quantized_t", {first.columns(), first.rows()}, first.describe());
  const Granularity granularity = readings.front().spec.granularity;
  const bool shares_scale = granularity == Granularity::tensor && !dump.has("scale_t");
  const auto orders = read_scales(dump.home(), second, dump.scales(shares_scale ? "scale" : "scale_t"),
                                  {.allowed = {granularity}, .any_group_size = true}, claim);
  for (Reading& reading : readings) {
    reading.bind("quantized_t", "scale_t", orders.front().front());
    for (OtherOrder& other : reading.other_orders)
      other.tensors.bound.insert(reading.tensors.bound.begin(), reading.tensors.bound.end());
    for (auto order = orders.begin() + 1; order != orders.end(); ++order) {
      Reading other{.tensors = reading.tensors};
      other.bind("quantized_t", "scale_t", order->front());
      reading.other_orders.push_back({order->front().transposed, other.tensors});
    }
  }
}

void require_claimed_copies(const DumpReader& dump, Transpose found, const Claim& claim) {
  if (claim.transpose && *claim.transpose != found) {
    throw InputError(fmt::format("`transpose` is claimed to be {}, but the tensors are those of {}",
                                 name_of(*claim.transpose), name_of(found)));
  }
  if (claim.record_amax.value_or(false) && !dump.has("amax"))
    throw InputError("`record_amax` is claimed, but there is no tensor `amax`");
}

// Shapes cannot tell whether a square was cast transposed.
void allow_for_turned_input(Reading& reading) {
  Tensors turned = reading.tensors;
  turned.bind("input", transposed(turned["input"]));
  reading.other_orders.push_back({{"input"}, turned});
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
    reading.spec = {.op = kind.op,
                    .m = quantized.rows(),
                    .k = quantized.columns(),
                    .shape = quantized.shape.empty() ? std::vector<int64_t>{1} : quantized.shape,
                    .dtype = wide_type_of(kind.wide),
                    .format = *quantized.fp8_format(),
                    .granularity = granularity,
                    .group_size = granularity == Granularity::group
                                      ? static_cast<int>(std::max(scaling.rows, scaling.columns))
                                      : kScaleBlock,
                    .scale_source = scale.source,
                    .scale = scale.value,
                    .scale_format = claim.scale_format.value_or(is_mx(granularity) ? ScaleFormat::ue8m0
                                                                                   : ScaleFormat::fp32),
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
  const bool turned = is_turned(dump, quantized, claim);
  if (turned) {
    wide.bind("input",
              transposed(dump.wide("input", quantized.columns(), quantized.rows(), quantized.describe())));
  } else if (dump.has("input") || !has_out) {
    take("input");
  }
  const bool has_input = wide.has("input");
  require_claimed_copies(dump,
                         dump.has("quantized_t") ? Transpose::both
                         : turned                ? Transpose::only
                                                 : Transpose::none,
                         claim);
  if (has_input && dump.has("amax"))
    wide.bind("amax", dump.wide("amax", 1, 1, "its being the input's largest magnitude"));
  std::vector<Reading> readings = read_quantized(
      dump, claim,
      {op, wide[has_out ? "out" : "input"].type, {tensor, row, column, group, block, mx, mx_block}, wide});
  if (has_input && dump.has("quantized_t")) read_second_copy(dump, claim, readings);
  if (quantized.elements() == 0) return readings;
  for (Reading& reading : readings) {
    if (turned) reading.notes.emplace_back("`quantized` was read as the cast of the input's transpose");
    if (has_input && !turned && quantized.rows() == quantized.columns()) allow_for_turned_input(reading);
    // A dequantization's input shows the quantization too.
    Case of_quantizer = reading.spec;
    of_quantizer.op = "quantize";
    if (has_out && has_input) reading.judge_as(of_quantizer);
    reading.judge_as(reading.spec);
  }
  return readings;
}

}  // namespace fp8bench
