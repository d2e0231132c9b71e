#include "ops/gemm/stored.hpp"

#include "core/errors.hpp"

namespace fp8bench {
namespace {

bool changes_along_k(const ScaledMatrix& x, const ScaledMatrix& w) {
  return !pairs_freely(x.granularity) || !pairs_freely(w.granularity);
}

bool is_block_scaled(const ScaledMatrix& x, const ScaledMatrix& w) {
  return x.granularity == Granularity::group && w.granularity == Granularity::block;
}

}  // namespace

std::pair<std::optional<Granularity>, std::optional<Granularity>> claimed_granularities(
    const Claims& claims) {
  if (claims.granularity != Granularity::block) return {claims.granularity, claims.weight_granularity};
  // As in configs, `block` is 1 x 128 on x.
  return {Granularity::group, claims.weight_granularity.value_or(Granularity::block)};
}

ScaleOptions product_scale_options(const Tensor& values, std::optional<Granularity> claimed,
                                   bool transposed) {
  using enum Granularity;
  if (values.fp8_format() == Fp8Format::e4m3fnuz) {
    throw InputError(values.describe() + ": no GPU that fp8bench models multiplies this format");
  }
  if (claimed == column) throw InputError("a GEMM has no column scales; those per output channel are `row`");
  return {.allowed = claimed ? std::vector{*claimed} : std::vector{tensor, row, group, block},
          .values_transposed = transposed};
}

std::vector<std::pair<std::size_t, std::size_t>> likely_pairings(const Granularities& xs,
                                                                 const Granularities& ws,
                                                                 std::optional<Accumulate> claimed) {
  std::vector<std::pair<std::size_t, std::size_t>> found;
  for (std::size_t x = 0; x < xs.size(); ++x) {
    for (std::size_t w = 0; w < ws.size(); ++w) {
      if (is_block_scaled(xs[x].matrix, ws[w].matrix) || !changes_along_k(xs[x].matrix, ws[w].matrix))
        found.emplace_back(x, w);
    }
  }
  if (found.empty()) found.emplace_back(0, 0);
  if (claimed != Accumulate::fast) return found;
  std::erase_if(found, [&](const auto& pair) {
    return changes_along_k(xs[pair.first].matrix, ws[pair.second].matrix);
  });
  if (found.empty()) throw InputError("`fast` accumulation cannot be claimed for block scales");
  return found;
}

Reading product_reading(const GemmInputs& inputs, const Matrix& out, const Claims& claims) {
  constexpr double kManyProducts = 0x1p28;
  const int64_t k = inputs.x.values.columns;
  Reading reading{
      .spec = {.m = out.rows,
               .n = out.columns,
               .k = k,
               .dtype = wide_type_of(out.type),
               .format = fp8_format_of(inputs.x.values.type),
               .weight_format = fp8_format_of(inputs.w.values.type),
               .granularity = is_block_scaled(inputs.x, inputs.w) ? Granularity::block : inputs.x.granularity,
               .weight_granularity = inputs.w.granularity,
               .accumulate = claims.accumulate.value_or(Accumulate::precise),
               .bias = inputs.bias.has_value()},
      .claims_of = "gemm",
      .is_empty = out.size() == 0,
      .is_large = static_cast<double>(out.size()) * static_cast<double>(k) > kManyProducts};
  if (claims.accumulate) reading.claimed_keys = {"accumulate"};
  return reading;
}

}  // namespace fp8bench
