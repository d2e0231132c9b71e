// Reads another program's batched product.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "ops/batched_gemm/batched.hpp"
#include "ops/gemm/stored.hpp"

namespace fp8bench {

std::vector<Reading> read_batched(DumpReader& dump, const Claim& claim) {
  const Tensor& x = dump.fp8("x");
  const Tensor& w = dump.fp8("w");
  if (x.shape.size() != 3 || w.shape.size() != 3 || x.shape[0] != w.shape[0]) {
    throw InputError(
        fmt::format("{} and {} must be [B, M, K] and [B, N, K]; a grouped GEMM has one of offsets, "
                    "m_indices and masked_m",
                    x.describe(), w.describe()));
  }
  if (x.shape[0] < 1 || x.shape[0] > kMaxExperts)
    throw InputError(fmt::format("{} must have from 1 to {} batches", x.describe(), kMaxExperts));
  const bool transposed = has_k_first(x, w, claim, "B");
  const auto [of_x, of_w] = claimed_granularities(claim);
  const ScaleReadings xs = read_factor(dump, "x", of_x, claim, false, "batch").front();
  const ScaleReadings ws = read_factor(dump, "w", of_w, claim, transposed, "batch").front();
  const Matrix out =
      dump.wide("out", x.rows(), w.shape[transposed ? 2 : 1], x.describe() + " and " + w.describe());
  std::vector<Reading> readings = product_readings(xs, ws, out, claim);
  for (Reading& reading : readings) {
    reading.spec.op = "batched_gemm";
    reading.spec.batch = static_cast<int>(x.shape[0]);
    reading.evident_keys = {"batch"};
    if (out.size() > 0) reading.judge_as(reading.spec);
  }
  return readings;
}

}  // namespace fp8bench
