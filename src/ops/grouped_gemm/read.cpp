// Reads another program's grouped product.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "numerics/model/slices.hpp"
#include "ops/gemm/stored.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench {
namespace {

ExpertLayout layout_of(const DumpReader& dump) {
  std::vector<ExpertLayout> found;
  for (const auto& layout : names_of(ExpertLayout{})) {
    if (dump.has(counts_name(layout.value))) found.push_back(layout.value);
  }
  if (found.size() == 1) return found.front();
  throw InputError(fmt::format(
      "a grouped GEMM, whose w is [E, N, K], has one of offsets, m_indices and masked_m, but this has {}",
      found.empty() ? "none" : "several"));
}

}  // namespace

std::vector<Reading> read_grouped(DumpReader& dump, const Claim& claim) {
  if (dump.rank("w") != 3) return {};
  const Tensor& x = dump.fp8("x");
  const Tensor& w = dump.fp8("w");
  const ExpertLayout layout = layout_of(dump);
  const bool masked = layout == ExpertLayout::masked;
  const int experts = count_experts(w);
  const bool transposed = has_k_first(x, w, claim, "E");
  if (masked && (x.shape.size() != 3 || x.shape[0] != experts))
    throw InputError(fmt::format("{} must be [{}, capacity, K], to go with masked_m and {}", x.describe(),
                                 experts, w.describe()));
  const bool by_row = layout == ExpertLayout::aligned;
  const bool has_start =
      layout == ExpertLayout::packed && dump.rows("offsets") * dump.columns("offsets") == experts + 1;
  OwnedMatrix counts = dump.integers(counts_name(layout), 1, by_row ? x.rows() : experts + int{has_start},
                                     (by_row ? x : w).describe());
  if (has_start) {
    if (fetch<std::int32_t>(dump.home(), counts.view.data, 1).front() != 0)
      throw InputError(fmt::format("offsets must have {} values, or one more if it starts with 0", experts));
    counts.view = columns_of(counts.view, 1, experts);
  }
  Mixture mixture{.group_sizes = std::vector<int64_t>(experts), .layout = layout};
  const auto values = fetch<std::int32_t>(dump.home(), counts.view.data, counts.view.size());
  for (const ExpertRun& run : decode_counts(layout, values, experts, x.rows()))
    mixture.group_sizes[run.expert] += run.rows;

  const auto [of_x, of_w] = claimed_granularities(claim);
  const ScaleReadings xs = read_factor(dump, "x", of_x, claim, false, masked ? "expert" : "").front();
  const ScaleReadings ws = read_factor(dump, "w", of_w, claim, transposed, "expert").front();
  const Matrix out =
      dump.wide("out", x.rows(), w.shape[transposed ? 2 : 1], x.describe() + " and " + w.describe());
  std::vector<Reading> readings = product_readings(xs, ws, out, claim);
  for (Reading& reading : readings) {
    Case& spec = reading.spec;
    spec.op = "grouped_gemm";
    spec.mixture = mixture;
    spec.bias = dump.has("bias");
    if (spec.bias) reading.tensors.bind("bias", dump.wide("bias", experts, out.columns, w.describe()));
    if (const std::string conflict = settle_mixture(spec); !conflict.empty()) throw InputError(conflict);
    reading.evident_keys = {"experts", "layout", "group_sizes", "rows", "active_experts"};
    reading.tensors.bind(counts_name(layout), counts);
    if (out.size() > 0) reading.judge_as(spec);
    if (const int64_t padding = out.rows - spec.m; padding > 0)
      reading.notes.push_back(
          fmt::format("{} of the {} rows are padding, and were not judged", padding, out.rows));
  }
  return readings;
}

}  // namespace fp8bench
