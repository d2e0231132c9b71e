// Reads another program's fused quantizer.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "numerics/layer/routes.hpp"
#include "ops/fused/fused.hpp"
#include "ops/gemm/stored.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench {

namespace {

// Between masked grouped GEMMs each expert has a fixed number of rows, and only the first few are written.
std::vector<std::int32_t> real_rows(DumpReader& dump, const Tensor& quantized) {
  if (quantized.shape.size() != 3)
    throw InputError(quantized.describe() + " must be [E, capacity, K], to go with masked_m");
  const int experts = count_experts(quantized);
  const OwnedMatrix counts = dump.integers("masked_m", 1, experts, quantized.describe());
  std::vector<std::int32_t> rows;
  for (const ExpertRun& run :
       decode_counts(ExpertLayout::masked, fetch<std::int32_t>(dump.home(), counts.view.data, experts),
                     experts, quantized.rows())) {
    for (int64_t row = run.first; row < run.first + run.rows; ++row)
      rows.push_back(static_cast<std::int32_t>(row));
  }
  return rows;
}

void keep_only(Backend& home, const std::vector<std::int32_t>& rows, Reading& reading) {
  reading.notes.push_back(
      fmt::format("{} of the {} rows are padding, and were not judged; a reason counts only the others",
                  reading.spec.m - std::ssize(rows), reading.spec.m));
  reading.other_orders.clear();
  const Matrix scales = reading.tensors.scaled("quantized", "scale").scales;
  for (const std::string name : {"input", "quantized", "scale"}) {
    const Scaling scaling = reading.tensors.bound.at(name).operand.scaling;
    if (name == "scale" && !scaling.varies_by_row()) continue;
    const Matrix all = name == "scale" ? scales : reading.tensors[name];
    reading.tensors.bind(name, gather(home, all, {.tokens = rows}));
    reading.tensors.bound.at(name).operand.scaling = scaling;
  }
}

}  // namespace

std::vector<Reading> FusedOperation::read(DumpReader& dump, const Claim& claim) const {
  using enum Granularity;
  const bool is_norm = producer_ == Producer::rmsnorm;
  const bool claims_no_gate = !is_norm && claim.activation == Activation::relu2;
  if (claim.op ? claim.op != name : !recognizes(dump) && !(claims_no_gate && dump.has("input"))) return {};
  if (claim.granularity == column) throw InputError(name + " has no column scales");
  const Tensor& quantized = dump.fp8("quantized");
  const int64_t columns = quantized.columns();
  Tensors wide;
  const auto take = [&](const std::string& tensor, int64_t rows, int64_t width) {
    wide.bind(tensor, dump.wide(tensor, rows, width, quantized.describe()));
  };
  const bool residual = is_norm && (dump.has("residual") || dump.has("residual_out"));
  const bool has_no_gate =
      claims_no_gate || (!is_norm && !claim.activation && columns > 0 && dump.columns("input") == columns);
  const Fusion evident{.activation = has_no_gate ? Activation::relu2 : Activation::silu,
                       .residual = residual};
  take("input", quantized.rows(), is_norm ? columns : evident.activation_inputs() * columns);
  if (is_norm) take("weight", 1, columns);
  if (residual) take("residual", quantized.rows(), columns);
  if (residual && dump.has("residual_out")) take("residual_out", quantized.rows(), columns);

  Claim of_scales = claim;
  if (claim.granularity == block) of_scales.granularity = group;
  std::vector<Reading> readings =
      read_quantized(dump, of_scales, {name, wide["input"].type, {tensor, row, group, mx}, wide});
  for (Reading& reading : readings) {
    reading.spec.fusion = claimed_fusion(evident, claim);
    reading.spec.fusion.router_weight = RouterWeight::output;
    if (!is_norm && dump.has("masked_m")) keep_only(dump.home(), real_rows(dump, quantized), reading);
    reading.evident_keys = {"residual"};
    if (quantized.elements() > 0) reading.judge_as(reading.spec);
  }
  return readings;
}

}  // namespace fp8bench
