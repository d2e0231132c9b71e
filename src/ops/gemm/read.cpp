// Reads and judges another program's product.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/gemm/stored.hpp"

namespace fp8bench {
namespace {

std::vector<Granularities> gemm_operand(DumpReader& dump, const std::string& name, bool transposed,
                                        std::optional<Granularity> claimed, const Claims& claims) {
  const Tensor& values = dump.fp8(name);
  const ScaleOptions options = product_scale_options(values, claimed, transposed);
  return read_scales(values, dump.scales(name + "_scale"), options, claims);
}

// Whether w is [K, N]: first the answer to take, then the other if w is square.
std::vector<bool> w_orders(const Tensor& x, const Tensor& w, const Claims& claims) {
  const bool claimed = claims.is_transposed("w");
  std::vector<bool> orders;
  if (w.shape.size() == 2 && w.columns() == x.columns() && !claimed) orders.push_back(false);
  if (w.shape.size() == 2 && w.rows() == x.columns()) orders.push_back(true);
  if (!orders.empty()) return orders;
  throw InputError(claimed ? fmt::format("{} must be [{}, N] if it is transposed, to go with {}",
                                         w.describe(), x.columns(), x.describe())
                           : fmt::format("{} must be [N, {}], to go with {}; out = x * w^T", w.describe(),
                                         x.columns(), x.describe()));
}

struct StoredProduct {
  StoredOperand x;
  StoredOperand w;
  std::optional<Matrix> bias;

  [[nodiscard]] GemmInputs inputs() const { return {x.matrix, w.matrix, bias}; }
};

// For each order that the tensors could be in, their pairings. The first order is the one to take.
std::vector<std::vector<StoredProduct>> stored_products(DumpReader& dump,
                                                        const std::vector<bool>& w_transposed,
                                                        const std::optional<Matrix>& bias,
                                                        const Claims& claims) {
  const auto [of_x, of_w] = claimed_granularities(claims);
  const auto x_orders = gemm_operand(dump, "x", false, of_x, claims);
  std::vector<std::vector<StoredProduct>> orders;
  for (const bool transposed : w_transposed) {
    for (const Granularities& ws : gemm_operand(dump, "w", transposed, of_w, claims)) {
      for (const Granularities& xs : x_orders) {
        const auto pairs = likely_pairings(xs, ws, orders.empty() ? claims.accumulate : std::nullopt);
        orders.emplace_back();
        for (const auto& [x, w] : pairs) orders.back().push_back({xs[x], ws[w], bias});
      }
    }
  }
  return orders;
}

std::vector<std::string> both(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

GemmClaim product_claim(const Claims& claims) {
  return {.sm = claims.sm,
          .accumulate = claims.accumulate,
          .k_splits = claims.k_splits,
          .required = claims.required,
          .poisoned = claims.poisoned,
          .is_foreign = true,
          .is_only_chance = true};
}

std::vector<Reading> read_product(DumpReader& dump, const Claims& claims) {
  const Tensor& x = dump.fp8("x");
  const Tensor& w = dump.fp8("w");
  const std::vector<bool> w_transposed = w_orders(x, w, claims);
  const int64_t n = w_transposed.front() ? w.columns() : w.rows();
  const Matrix out = dump.wide("out", x.rows(), n, x.describe() + " and " + w.describe());
  std::optional<Matrix> bias;
  if (dump.has("bias")) bias = dump.wide("bias", 1, n, w.describe());

  const auto orders = stored_products(dump, w_transposed, bias, claims);
  std::vector<Reading> readings;
  for (const StoredProduct& product : orders.front()) {
    readings.push_back(product_reading(product.inputs(), out, claims));
    readings.back().judge = [=](Staging& staged) {
      return GemmJudge(staged.backend(), {staged(product.x.matrix), staged(product.w.matrix), staged(bias)})
          .judge(staged(out), product_claim(claims));
    };
    readings.back().notes = both(product.x.notes, product.w.notes);
    for (std::size_t order = 1; order < orders.size(); ++order) {
      const StoredProduct& other = orders[order].front();
      const auto explains = [=, claim = product_claim(claims)](Staging& /*staged*/) {
        return is_right_on_sample(other.inputs(), out, claim) &&
               !is_right_on_sample(product.inputs(), out, claim);
      };
      readings.back().other_orders.push_back({both(other.x.transposed, other.w.transposed), explains});
    }
  }
  return readings;
}

}  // namespace fp8bench
