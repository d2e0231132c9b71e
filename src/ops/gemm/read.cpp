// Reads and judges another program's product.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "dump/scale_readings.hpp"
#include "ops/gemm/gemm.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {
namespace {

std::vector<Granularities> gemm_operand(DumpReader& dump, const std::string& name, bool transposed,
                                        std::optional<Granularity> claimed, const Claims& claims) {
  using enum Granularity;
  const Tensor& values = dump.fp8(name);
  if (values.fp8_format() == Fp8Format::e4m3fnuz) {
    throw InputError(values.describe() + ": no GPU that fp8bench models multiplies this format");
  }
  if (claimed == column) throw InputError("a GEMM has no column scales; those per output channel are `row`");
  return read_scales(values, dump.scales(name + "_scale"),
                     {.allowed = claimed ? std::vector{*claimed} : std::vector{tensor, row, group, block},
                      .values_transposed = transposed},
                     claims);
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

bool changes_along_k(const GemmInputs& inputs) {
  return !pairs_freely(inputs.x.granularity) || !pairs_freely(inputs.w.granularity);
}

bool is_block_scaled(const GemmInputs& inputs) {
  return inputs.x.granularity == Granularity::group && inputs.w.granularity == Granularity::block;
}

struct StoredProduct {
  StoredOperand x;
  StoredOperand w;
  std::optional<Matrix> bias;

  [[nodiscard]] GemmInputs inputs() const { return {x.matrix, w.matrix, bias}; }
};

// Where the shapes allow a pairing that kernels offer, no other is tried.
std::vector<StoredProduct> pairings(const Granularities& xs, const Granularities& ws,
                                    const std::optional<Matrix>& bias) {
  std::vector<StoredProduct> found;
  for (const StoredOperand& x : xs) {
    for (const StoredOperand& w : ws) {
      const GemmInputs inputs{x.matrix, w.matrix};
      if (is_block_scaled(inputs) || !changes_along_k(inputs)) found.push_back({x, w, bias});
    }
  }
  if (found.empty()) found.push_back({xs.front(), ws.front(), bias});
  return found;
}

// For each order that the tensors could be in, their pairings. The first order is the one to take.
std::vector<std::vector<StoredProduct>> stored_products(DumpReader& dump,
                                                        const std::vector<bool>& w_transposed,
                                                        const std::optional<Matrix>& bias,
                                                        const Claims& claims) {
  // As in configs, `block` is 1 x 128 on x.
  const bool blocks = claims.granularity == Granularity::block;
  const auto x_orders =
      gemm_operand(dump, "x", false, blocks ? Granularity::group : claims.granularity, claims);
  const auto of_w =
      blocks ? claims.weight_granularity.value_or(Granularity::block) : claims.weight_granularity;
  std::vector<std::vector<StoredProduct>> orders;
  for (const bool transposed : w_transposed) {
    for (const Granularities& ws : gemm_operand(dump, "w", transposed, of_w, claims)) {
      for (const Granularities& xs : x_orders) orders.push_back(pairings(xs, ws, bias));
    }
  }
  if (claims.accumulate == Accumulate::fast) {
    std::erase_if(orders.front(), [](const StoredProduct& each) { return changes_along_k(each.inputs()); });
    if (orders.front().empty()) throw InputError("`fast` accumulation cannot be claimed for block scales");
  }
  return orders;
}

std::vector<std::string> both(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

GemmClaim product_claim(const Claims& claims) {
  return {.sm = claims.sm,
          .accumulate = claims.accumulate,
          .k_splits = claims.k_splits,
          .required = claims.required,
          .poisoned = claims.poisoned,
          .is_foreign = true,
          .is_only_chance = true};
}

}  // namespace

std::vector<Reading> read_product(DumpReader& dump, const Claims& claims) {
  constexpr double kManyProducts = 0x1p28;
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
    const GemmInputs inputs = product.inputs();
    readings.push_back(
        {.spec = {.m = x.rows(),
                  .n = n,
                  .k = x.columns(),
                  .dtype = wide_type_of(out.type),
                  .format = *x.fp8_format(),
                  .weight_format = *w.fp8_format(),
                  .granularity = is_block_scaled(inputs) ? Granularity::block : inputs.x.granularity,
                  .weight_granularity = inputs.w.granularity,
                  .accumulate = claims.accumulate.value_or(Accumulate::precise),
                  .bias = bias.has_value()},
         .claims_of = "gemm",
         .is_empty = out.size() == 0,
         .is_large = static_cast<double>(out.size()) * static_cast<double>(x.columns()) > kManyProducts,
         .judge =
             [=](Staging& staged) {
               return GemmJudge(staged.backend(),
                                {staged(product.x.matrix), staged(product.w.matrix), staged(bias)})
                   .judge(staged(out), product_claim(claims));
             },
         .notes = both(product.x.notes, product.w.notes)});
    for (std::size_t order = 1; order < orders.size(); ++order) {
      const StoredProduct& other = orders[order].front();
      const auto explains = [=, claim = product_claim(claims)](Staging& /*staged*/) {
        return is_right_on_sample(other.inputs(), out, claim) &&
               !is_right_on_sample(product.inputs(), out, claim);
      };
      readings.back().other_orders.push_back({both(other.x.transposed, other.w.transposed), explains});
    }
    if (claims.accumulate) readings.back().claimed_keys = {"accumulate"};
  }
  return readings;
}

}  // namespace fp8bench
