// Reads and judges another program's product.
#include <fmt/format.h>

#include "core/errors.hpp"
#include "ops/gemm/gemm.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {
namespace {

std::vector<ScaledMatrix> gemm_operand(DumpReader& dump, const std::string& name,
                                       std::optional<Granularity> claimed) {
  using enum Granularity;
  const Tensor& values = dump.fp8(name);
  if (values.fp8_format() == Fp8Format::e4m3fnuz) {
    throw InputError(values.describe() + ": no GPU that fp8bench models multiplies this format");
  }
  if (claimed == column) throw InputError("a GEMM has no column scales; those per output channel are `row`");
  return pair_with_scales(values, dump.scales(name + "_scale"),
                          claimed ? std::vector{*claimed} : std::vector{tensor, row, group, block}, false);
}

bool changes_along_k(const GemmInputs& inputs) {
  return !pairs_freely(inputs.x.granularity) || !pairs_freely(inputs.w.granularity);
}

bool is_block_scaled(const GemmInputs& inputs) {
  return inputs.x.granularity == Granularity::group && inputs.w.granularity == Granularity::block;
}

std::vector<GemmInputs> pairings(DumpReader& dump, const Claims& claims) {
  // As in configs, `block` is 1 x 128 on x.
  const bool blocks = claims.granularity == Granularity::block;
  const auto xs = gemm_operand(dump, "x", blocks ? Granularity::group : claims.granularity);
  const auto ws = gemm_operand(
      dump, "w", blocks ? claims.weight_granularity.value_or(Granularity::block) : claims.weight_granularity);
  // Where the shapes allow a pairing that kernels offer, no other is tried.
  std::vector<GemmInputs> found;
  for (const ScaledMatrix& x : xs) {
    for (const ScaledMatrix& w : ws) {
      if (is_block_scaled({x, w}) || !changes_along_k({x, w})) found.push_back({x, w});
    }
  }
  if (found.empty()) found.push_back({xs.front(), ws.front()});
  if (claims.accumulate == Accumulate::fast) {
    std::erase_if(found, changes_along_k);
    if (found.empty()) throw InputError("`fast` accumulation cannot be claimed for block scales");
  }
  return found;
}

// A 16-bit output can hide `fast` sums inside the bound for `precise` ones, but their bits give them away.
bool sums_fast_after_all(GemmJudge& judge, const Matrix& out, GemmClaim claim) {
  constexpr int64_t kTooManyForChance = 256;
  if (claim.accumulate != Accumulate::precise || out.size() < kTooManyForChance) return false;
  claim.accumulate = Accumulate::fast;
  return judge.judge(out, claim).accuracy->match == Match::exact;
}

Verdict judge_product(Backend& backend, const GemmInputs& inputs, const Matrix& out, const Claims& claims) {
  GemmJudge judge(backend, inputs);
  const GemmClaim claim{.sm = claims.sm,
                        .accumulate = claims.accumulate,
                        .k_splits = claims.k_splits,
                        .required = claims.required,
                        .poisoned = claims.poisoned};
  Verdict verdict = judge.judge(out, claim);
  if (verdict.status != Status::pass || verdict.accuracy->match != Match::bounded) return verdict;
  if (sums_fast_after_all(judge, out, claim)) {
    verdict.status = Status::fail;
    verdict.reason = "`precise` accumulation is claimed, but every element has the bits of `fast`";
  } else if (is_weak(verdict)) {
    verdict.status = Status::error;
    verdict.reason =
        "undecided: no known arithmetic matches, and the bound that holds would also accept a 2% gain. Claim "
        "--accumulate precise or --match rounding, or use zero-mean data or a shorter K";
  }
  return verdict;
}

}  // namespace

std::vector<Reading> read_product(DumpReader& dump, const Claims& claims) {
  constexpr double kManyProducts = 0x1p28;
  const Tensor& x = dump.fp8("x");
  const Tensor& w = dump.fp8("w");
  if (w.shape.size() != 2 || w.columns() != x.columns()) {
    throw InputError(fmt::format("{} must be [N, {}], to go with {}; out = x * w^T", w.describe(),
                                 x.columns(), x.describe()));
  }
  const Matrix out = dump.wide("out", x.rows(), w.rows(), x.describe() + " and " + w.describe());
  std::optional<Matrix> bias;
  if (dump.has("bias")) bias = dump.wide("bias", 1, w.rows(), w.describe());

  std::vector<Reading> readings;
  for (const GemmInputs& inputs : pairings(dump, claims)) {
    readings.push_back(
        {.spec = {.m = x.rows(),
                  .n = w.rows(),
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
         .judge = [=](Staging& staged) {
           return judge_product(staged.backend(), {staged(inputs.x), staged(inputs.w), staged(bias)},
                                staged(out), claims);
         }});
    if (claims.accumulate) readings.back().claimed_keys = {"accumulate"};
  }
  return readings;
}

}  // namespace fp8bench
