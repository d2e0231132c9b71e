// Reads another program's product.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "numerics/backend/jobs.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/gemm/stored.hpp"

namespace fp8bench {
namespace {

// A weight gradient sums over the tokens, which lead in both of its operands. The sizes of `out` show that.
bool has_tokens_first(DumpReader& dump, const Tensor& x, const Tensor& w, const Claim& claim) {
  if (x.shape.size() != 2) return false;
  const bool fits = dump.rows("out") == x.columns() && (w.rows() == x.rows() || w.columns() == x.rows());
  return claim.is_transposed("x") || (fits && dump.rows("out") != x.rows());
}

// Whether w is [K, N]: first the answer to take, then the other if w is square.
std::vector<bool> w_orders(const Tensor& x, int64_t k, const Tensor& w, const Claim& claim) {
  const bool claimed = claim.is_transposed("w");
  std::vector<bool> orders;
  if (w.shape.size() == 2 && w.columns() == k && !claimed) orders.push_back(false);
  if (w.shape.size() == 2 && w.rows() == k) orders.push_back(true);
  if (!orders.empty()) return orders;
  throw InputError(claimed ? fmt::format("{} must be [{}, N] if it is transposed, to go with {}",
                                         w.describe(), k, x.describe())
                           : fmt::format("{} must be [N, {}], to go with {}; out = x * w^T", w.describe(), k,
                                         x.describe()));
}

GemmInputs inputs_of(Backend& home, const Tensors& tensors) {
  return with_epilogue(
      home, {Fp8Operand{"x"}.scaled(tensors), Fp8Operand{"w"}.scaled(tensors), tensors.find("bias")},
      tensors);
}

void require_claimed_epilogue(const DumpReader& dump, const Matrix& out, const Claim& claim) {
  if (claim.add && *claim.add != dump.has("c")) {
    throw InputError(*claim.add
                         ? "`add` is claimed, but there is no tensor `c` with the values that were added to"
                         : "there is a tensor `c`, but `add` is claimed to be false");
  }
  if (claim.out_format && element_of(*claim.out_format) != out.type)
    throw InputError(fmt::format("`out` is not {}, as `out_format` claims", name_of(*claim.out_format)));
}

// "out", and whatever else goes into it beside the operands.
Tensors read_epilogue(DumpReader& dump, Extent extent, const Tensor& x, const Tensor& w) {
  const std::string operands = x.describe() + " and " + w.describe();
  Tensors found;
  const bool is_fp8 = dump.is_fp8("out");
  found.bind("out", is_fp8 ? dump.fp8("out", extent, operands)
                           : dump.wide("out", extent.rows, extent.columns, operands));
  if (dump.has("bias")) found.bind("bias", dump.wide("bias", 1, extent.columns, w.describe()));
  if (dump.has("c")) found.bind("c", dump.wide("c", extent.rows, extent.columns, operands));
  if (!is_fp8 || !dump.has("out_scale")) return found;
  found.bind("out_scale", dump.wide("out_scale", 1, 1, "its being one scale for all of `out`"));
  if (const float scale = only_value(dump.home(), found["out_scale"]); !std::isnormal(1 / scale) || scale < 0)
    throw InputError(fmt::format("out_scale is {}, but must be a finite number above 0", scale));
  return found;
}

struct StoredOrder {
  std::vector<std::string> transposed;
  std::vector<Reading> readings;
};

// Each order that the tensors could be in. The first is the one to take.
std::vector<StoredOrder> stored_orders(DumpReader& dump, bool x_transposed,
                                       const std::vector<bool>& w_transposed, const Matrix& out,
                                       const Claim& claim) {
  const auto [of_x, of_w] = claimed_granularities(claim);
  const auto x_orders = read_factor(dump, "x", of_x, claim, x_transposed);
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
  const bool x_transposed = has_tokens_first(dump, x, w, claim);
  const std::vector<bool> w_transposed = w_orders(x, x_transposed ? x.rows() : x.columns(), w, claim);
  const Tensors epilogue = read_epilogue(
      dump, {x_transposed ? x.columns() : x.rows(), w_transposed.front() ? w.columns() : w.rows()}, x, w);
  const Matrix out = epilogue["out"];
  require_claimed_epilogue(dump, out, claim);

  std::vector<StoredOrder> orders = stored_orders(dump, x_transposed, w_transposed, out, claim);
  for (StoredOrder& order : orders) {
    for (Reading& reading : order.readings) {
      reading.spec.bias = epilogue.has("bias");
      reading.spec.add = epilogue.has("c");
      if (!is_wide(out.type)) reading.spec.out_format = fp8_format_of(out.type);
      reading.tensors.bound.insert(epilogue.bound.begin(), epilogue.bound.end());
    }
  }
  for (Reading& reading : orders.front().readings) {
    if (out.size() > 0) reading.judge_as(reading.spec);
    for (auto order = orders.begin() + 1; order != orders.end(); ++order) {
      const Tensors& other = order->readings.front().tensors;
      const auto explains = [=, &home = dump.home(), own = reading.tensors] {
        return is_right_on_sample(home, inputs_of(home, other), out, claim) &&
               !is_right_on_sample(home, inputs_of(home, own), out, claim);
      };
      reading.other_orders.push_back({order->transposed, other, explains});
    }
  }
  return orders.front().readings;
}

}  // namespace fp8bench
