#include "ops/gemm/stored.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"

namespace fp8bench {
namespace {

bool changes_along_k(const Operand& x, const Operand& w) {
  return x.scaling.varies_by_column() || w.scaling.varies_by_column();
}

bool is_block_scaled(const Operand& x, const Operand& w) {
  return x.scaling == kPerGroup && w.scaling == kPerBlock;
}

Reading reading_of(const StoredOperand& stored_x, const StoredOperand& stored_w, const Matrix& out,
                   const Claim& claim) {
  const Operand& x = stored_x.operand;
  const Operand& w = stored_w.operand;
  Reading reading{.spec = {.m = x.rows,
                           .n = w.rows,
                           .k = x.columns,
                           .dtype = is_wide(out.type) ? wide_type_of(out.type) : WideType::bf16,
                           .format = fp8_format_of(x.type),
                           .weight_format = fp8_format_of(w.type),
                           .granularity = is_block_scaled(x, w) ? Granularity::block : factor_granularity(x),
                           .weight_granularity = factor_granularity(w),
                           .scale_format = x.is_mx() ? ScaleFormat::ue8m0 : ScaleFormat::fp32,
                           .scale_layout = x.scale_layout,
                           .accumulate = claim.accumulate.value_or(Accumulate::precise)}};
  reading.bind("x", "x_scale", stored_x);
  reading.bind("w", "w_scale", stored_w);
  reading.tensors.bind("out", out);
  return reading;
}

}  // namespace

std::pair<std::optional<Granularity>, std::optional<Granularity>> claimed_granularities(const Claim& claim) {
  if (claim.granularity == Granularity::mx_block)
    return {Granularity::mx, claim.weight_granularity.value_or(Granularity::mx_block)};
  if (claim.granularity != Granularity::block) return {claim.granularity, claim.weight_granularity};
  // As in configs, `block` is 1 x 128 on x.
  return {Granularity::group, claim.weight_granularity.value_or(Granularity::block)};
}

std::vector<ScaleReadings> read_factor(DumpReader& dump, const std::string& name,
                                       std::optional<Granularity> claimed, const Claim& claim,
                                       bool transposed, const std::string& leading) {
  const Tensor& values = dump.fp8(name);
  using enum Granularity;
  if (values.fp8_format() == Fp8Format::e4m3fnuz) {
    throw InputError(values.describe() + ": no GPU that fp8bench models multiplies this format");
  }
  if (claimed == column) throw InputError("a GEMM has no column scales; those per output channel are `row`");
  const ScaleOptions options{
      .allowed = claimed ? std::vector{*claimed} : std::vector{tensor, row, group, block, mx, mx_block},
      .values_transposed = transposed,
      .leading = leading};
  return read_scales(dump.home(), values, dump.scales(name + "_scale"), options, claim);
}

int count_experts(const Tensor& w) {
  if (w.shape[0] < 1 || w.shape[0] > kMaxExperts)
    throw InputError(fmt::format("{} must have from 1 to {} experts", w.describe(), kMaxExperts));
  return static_cast<int>(w.shape[0]);
}

bool has_k_first(const Tensor& x, const Tensor& w, const Claim& claim, std::string_view leading_size) {
  const bool transposed = claim.is_transposed("w") || w.columns() != x.columns();
  if (w.shape[transposed ? 1 : 2] == x.columns()) return transposed;
  throw InputError(fmt::format("{} must be [{}, N, {}], to go with {}", w.describe(), leading_size,
                               x.columns(), x.describe()));
}

std::vector<Reading> product_readings(const ScaleReadings& xs, const ScaleReadings& ws, const Matrix& out,
                                      const Claim& claim) {
  std::vector<std::pair<const StoredOperand*, const StoredOperand*>> pairs;
  for (const StoredOperand& x : xs) {
    for (const StoredOperand& w : ws) {
      if (is_block_scaled(x.operand, w.operand) ||
          (x.operand.scaling == kPerMxGroup && w.operand.scaling.is_mx()) ||
          !changes_along_k(x.operand, w.operand))
        pairs.emplace_back(&x, &w);
    }
  }
  if (pairs.empty()) pairs.emplace_back(&xs.front(), &ws.front());
  std::vector<Reading> readings;
  readings.reserve(pairs.size());
  for (const auto& [x, w] : pairs) readings.push_back(reading_of(*x, *w, out, claim));
  return readings;
}

}  // namespace fp8bench
