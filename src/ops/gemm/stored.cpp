#include "ops/gemm/stored.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"

namespace fp8bench {
namespace {

bool changes_along_k(const ScaledMatrix& x, const ScaledMatrix& w) {
  return !pairs_freely(x.granularity) || !pairs_freely(w.granularity);
}

bool is_block_scaled(const ScaledMatrix& x, const ScaledMatrix& w) {
  return x.granularity == Granularity::group && w.granularity == Granularity::block;
}

// One expert's part of a tensor with E leading. A lone scale serves all experts.
Tensor expert_part(const Tensor& tensor, int expert, int experts) {
  if (tensor.elements() == 1 && tensor.shape.size() < 3) return tensor;
  if (tensor.shape.empty() || tensor.shape.front() != experts)
    throw InputError(
        fmt::format("{} must have the {} experts as its first dimension", tensor.describe(), experts));
  const std::size_t bytes = tensor.bytes.size() / experts;
  return {tensor.name,
          tensor.dtype,
          {tensor.shape.begin() + 1, tensor.shape.end()},
          tensor.bytes.subspan(expert * bytes, bytes)};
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

int count_experts(const Tensor& w) {
  if (w.shape[0] < 1 || w.shape[0] > kMaxExperts)
    throw InputError(fmt::format("{} must have from 1 to {} experts", w.describe(), kMaxExperts));
  return static_cast<int>(w.shape[0]);
}

std::vector<Granularities> read_parts(const Tensor& values, const Tensor& scales, int experts,
                                      std::optional<Granularity> claimed, bool transposed,
                                      const Claims& claims) {
  const ScaleOptions options = product_scale_options(values, claimed, transposed);
  if (experts == 0) return {read_scales(values, scales, options, claims).front()};
  std::vector<Granularities> parts;
  for (int expert = 0; expert < experts; ++expert) {
    const Tensor own_scales = expert_part(scales, expert, experts);
    naming("in each expert", [&] {
      parts.push_back(read_scales(expert_part(values, expert, experts), own_scales, options, claims).front());
    });
  }
  return parts;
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
