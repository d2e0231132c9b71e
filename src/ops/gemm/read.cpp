// Reads another program's product.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/gemm/stored.hpp"

namespace fp8bench {
namespace {

// Whether w is [K, N]: first the answer to take, then the other if w is square.
std::vector<bool> w_orders(const Tensor& x, const Tensor& w, const Claim& claim) {
  const bool claimed = claim.is_transposed("w");
  std::vector<bool> orders;
  if (w.shape.size() == 2 && w.columns() == x.columns() && !claimed) orders.push_back(false);
  if (w.shape.size() == 2 && w.rows() == x.columns()) orders.push_back(true);
  if (!orders.empty()) return orders;
  throw InputError(claimed ? fmt::format("{} must be [{}, N] if it is transposed, to go with {}",
                                         w.describe(), x.columns(), x.describe())
                           : fmt::format("{} must be [N, {}], to go with {}; out = x * w^T", w.describe(),
                                         x.columns(), x.describe()));
}

GemmInputs inputs_of(const Tensors& tensors) {
  return {Fp8Operand{"x"}.scaled(tensors), Fp8Operand{"w"}.scaled(tensors), tensors.find("bias")};
}

struct StoredOrder {
  std::vector<std::string> transposed;
  std::vector<Reading> readings;
};

// Each order that the tensors could be in. The first is the one to take.
std::vector<StoredOrder> stored_orders(DumpReader& dump, const std::vector<bool>& w_transposed,
                                       const Matrix& out, const Claim& claim) {
  const auto [of_x, of_w] = claimed_granularities(claim);
  const auto x_orders = read_factor(dump, "x", of_x, claim);
  std::vector<StoredOrder> orders;
  for (const bool transposed : w_transposed) {
    for (const ScaleReadings& ws : read_factor(dump, "w", of_w, claim, transposed)) {
      for (const ScaleReadings& xs : x_orders) {
        std::vector<std::string> names = xs.front().transposed;
        names.insert(names.end(), ws.front().transposed.begin(), ws.front().transposed.end());
        orders.push_back({names, product_readings(xs, ws, out, claim)});
      }
    }
  }
  return orders;
}

}  // namespace

std::vector<Reading> read_product(DumpReader& dump, const Claim& claim) {
  const Tensor& x = dump.fp8("x");
  const Tensor& w = dump.fp8("w");
  const std::vector<bool> w_transposed = w_orders(x, w, claim);
  const int64_t n = w_transposed.front() ? w.columns() : w.rows();
  const Matrix out = dump.wide("out", x.rows(), n, x.describe() + " and " + w.describe());
  const bool has_bias = dump.has("bias");
  const Matrix bias = has_bias ? dump.wide("bias", 1, n, w.describe()) : Matrix{};

  std::vector<StoredOrder> orders = stored_orders(dump, w_transposed, out, claim);
  for (StoredOrder& order : orders) {
    for (Reading& reading : order.readings) {
      reading.spec.bias = has_bias;
      if (has_bias) reading.tensors.bind("bias", bias);
    }
  }
  for (Reading& reading : orders.front().readings) {
    if (out.size() > 0) reading.judge_as(reading.spec);
    for (auto order = orders.begin() + 1; order != orders.end(); ++order) {
      const Tensors& other = order->readings.front().tensors;
      const auto explains = [=, &home = dump.home(), own = inputs_of(reading.tensors),
                             others = inputs_of(other)] {
        return is_right_on_sample(home, others, out, claim) && !is_right_on_sample(home, own, out, claim);
      };
      reading.other_orders.push_back({order->transposed, other, explains});
    }
  }
  return orders.front().readings;
}

}  // namespace fp8bench
