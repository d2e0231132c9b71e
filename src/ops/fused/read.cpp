// Reads another program's fused quantizer.
#include "base/core/errors.hpp"
#include "ops/fused/fused.hpp"

namespace fp8bench {

std::vector<Reading> FusedOperation::read(DumpReader& dump, const Claim& claim) const {
  using enum Granularity;
  if (claim.op ? claim.op != name : !recognizes(dump)) return {};
  if (claim.granularity == column) throw InputError(name + " has no column scales");
  const Tensor& quantized = dump.fp8("quantized");
  const int64_t columns = quantized.columns();
  Tensors wide;
  const auto take = [&](const std::string& tensor, int64_t rows, int64_t width) {
    wide.bind(tensor, dump.wide(tensor, rows, width, quantized.describe()));
  };
  const bool is_norm = producer_ == Producer::rmsnorm;
  const bool residual = is_norm && (dump.has("residual") || dump.has("residual_out"));
  take("input", quantized.rows(), is_norm ? columns : 2 * columns);
  if (is_norm) take("weight", 1, columns);
  if (residual) take("residual", quantized.rows(), columns);
  if (residual && dump.has("residual_out")) take("residual_out", quantized.rows(), columns);

  Claim of_scales = claim;
  if (claim.granularity == block) of_scales.granularity = group;
  std::vector<Reading> readings =
      read_quantized(dump, of_scales, {name, wide["input"].type, {tensor, row, group}, wide});
  for (Reading& reading : readings) {
    reading.spec.fusion = claimed_fusions(producer_, residual, claim).front();
    reading.evident_keys = {"residual"};
    if (quantized.elements() > 0) reading.judge_as(reading.spec);
  }
  return readings;
}

}  // namespace fp8bench
