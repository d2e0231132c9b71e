// Reads and judges another program's grouped product.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/names.hpp"
#include "ops/gemm/stored.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "reference/slices.hpp"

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

struct StoredExperts {
  ExpertLayout layout;
  std::vector<ExpertRun> runs;
  std::vector<Granularities> x;  // for each expert where they are masked, and else one for all
  std::vector<Granularities> w;
  Matrix out;

  [[nodiscard]] GroupedInputs inputs(std::size_t x_reading, std::size_t w_reading, Staging& staged) const {
    GroupedInputs found{runs};
    for (const ExpertRun& run : runs) {
      const bool masked = layout == ExpertLayout::masked;
      found.x.push_back(
          {rows_of(staged(x[masked ? run.expert : 0][x_reading].matrix), masked ? 0 : run.first, run.rows)});
    }
    for (const Granularities& expert : w) found.w.push_back({staged(expert[w_reading].matrix)});
    return found;
  }
};

StoredExperts stored_experts(DumpReader& dump, const Tensor& x, const Tensor& w, const Claims& claims) {
  const ExpertLayout layout = layout_of(dump);
  const bool masked = layout == ExpertLayout::masked;
  const int experts = count_experts(w);
  const bool transposed = claims.is_transposed("w") || w.columns() != x.columns();
  if (w.shape[transposed ? 1 : 2] != x.columns())
    throw InputError(
        fmt::format("{} must be [E, N, {}], to go with {}", w.describe(), x.columns(), x.describe()));
  if (masked && (x.shape.size() != 3 || x.shape[0] != experts))
    throw InputError(fmt::format("{} must be [{}, capacity, K], to go with masked_m and {}", x.describe(),
                                 experts, w.describe()));
  const bool by_row = layout == ExpertLayout::aligned;
  const auto counts =
      dump.integers(counts_name(layout), by_row ? x.rows() : experts, (by_row ? x : w).describe());
  const auto [of_x, of_w] = claimed_granularities(claims);
  return {layout, decode_counts(layout, counts, experts, x.rows()),
          read_parts(x, dump.scales("x_scale"), masked ? experts : 0, of_x, false, claims),
          read_parts(w, dump.scales("w_scale"), experts, of_w, transposed, claims),
          dump.wide("out", x.rows(), w.shape[transposed ? 2 : 1], x.describe() + " and " + w.describe())};
}

Reading reading_of(const std::shared_ptr<const StoredExperts>& stored, std::size_t x_reading,
                   std::size_t w_reading, const Claims& claims) {
  const StoredOperand& x = stored->x.front()[x_reading];
  const StoredOperand& w = stored->w.front()[w_reading];
  Reading reading = product_reading({x.matrix, w.matrix}, stored->out, claims);
  Case& spec = reading.spec;
  spec.op = "grouped_gemm";
  spec.mixture.layout = stored->layout;
  spec.mixture.group_sizes.resize(stored->w.size());
  for (const ExpertRun& run : stored->runs) spec.mixture.group_sizes[run.expert] += run.rows;
  if (const std::string conflict = settle_mixture(spec); !conflict.empty()) throw InputError(conflict);
  reading.claimed_keys.insert({"experts", "layout", "group_sizes", "rows", "active_experts"});
  reading.judge = [=](Staging& staged) {
    return GroupedJudge(staged.backend(), stored->inputs(x_reading, w_reading, staged))
        .judge(staged(stored->out), product_claim(claims));
  };
  reading.notes = x.notes;
  reading.notes.insert(reading.notes.end(), w.notes.begin(), w.notes.end());
  if (const int64_t padding = stored->out.rows - spec.m; padding > 0)
    reading.notes.push_back(
        fmt::format("{} of the {} rows are padding, and were not judged", padding, stored->out.rows));
  return reading;
}

}  // namespace

std::vector<Reading> read_grouped(DumpReader& dump, const Claims& claims) {
  if (!has_expert_weights(dump)) return {};
  const Tensor& x = dump.fp8("x");
  const auto stored = std::make_shared<const StoredExperts>(stored_experts(dump, x, dump.fp8("w"), claims));
  std::vector<Reading> readings;
  for (const auto& [x_reading, w_reading] :
       likely_pairings(stored->x.front(), stored->w.front(), claims.accumulate))
    readings.push_back(reading_of(stored, x_reading, w_reading, claims));
  return readings;
}

}  // namespace fp8bench
