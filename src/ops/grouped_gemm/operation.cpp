// grouped_gemm: a product for each expert of a mixture, whose rows only the GPU knows.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/core/errors.hpp"
#include "base/core/routing.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench {
namespace {

class GroupedGemm : public Operation {
 public:
  GroupedGemm()
      : Operation(
            {.name = "grouped_gemm",
             .parameters = {"x", "w", "x_scale", "w_scale", "bias", "offsets", "m_indices", "masked_m",
                            "out"},
             .keys = {"n", "nk", "model", "tp", "weight_format", "weight_granularity", "accumulate", "bias",
                      "experts", "top_k", "ep", "routing", "group_sizes", "layout", "rows", "active_experts"},
             .claims = kProductClaims,
             .dump_tensors = "x, w [E,N,K], x_scale, w_scale, out, one of offsets, m_indices and masked_m, "
                             "and optionally bias [E,N]"}) {}

  [[nodiscard]] std::string settle(Draft& draft) const override {
    const std::string conflict = settle_mixture(draft.spec);
    return conflict.empty() ? settle_product(draft, true) : conflict;
  }

  void fit(const Descriptions& given, Draft& draft) const override {
    Mixture& mixture = draft.spec.mixture;
    for (const ExpertLayout layout : {ExpertLayout::aligned, ExpertLayout::masked}) {
      if (given.has(counts_name(layout))) mixture.layout = layout;
    }
    const bool masked = mixture.layout == ExpertLayout::masked;
    fit_product(given, draft, "x", masked ? "EMK" : "MK", "ENK");
    const int64_t experts = given.size("w", "ENK", 'E', 1, kMaxExperts),
                  rows = draft.spec.m * (masked ? experts : 1);
    if (mixture.layout == ExpertLayout::aligned && rows % kExpertAlignment != 0)
      throw InputError(fmt::format("with m_indices, the rows of x are a multiple of {}", kExpertAlignment));
    if (rows > kMaxPicks) throw InputError(fmt::format("x has over {} rows", kMaxPicks));
    mixture.rows_of_x = rows;
    // The counts lie on the GPU, so the planner expects equal ones.
    const int64_t expected = std::min(given.rows.value_or(rows), rows);
    for (int64_t expert = 0; expert < experts; ++expert)
      mixture.group_sizes.push_back((expected + expert) / experts);
  }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    Pipeline pipeline;
    const Fp8Operand x = add_expert_rows(pipeline, spec);
    pipeline.steps = {
        std::make_shared<GroupedStep>(pipeline, spec, x, Fp8Operand{"w", w_problem(spec), Source::weights})};
    return pipeline;
  }

  [[nodiscard]] std::vector<KernelFamily> kernels() const override {
    KernelFamily family{"grouped", "grouped GEMM"};
    for (const Offer<GroupedVariant>& offer : grouped_offers({}, {})) {
      if (!offer.variant.is_portable()) family.variants.push_back(offer.variant.name);
    }
    return {family};
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    return read_grouped(dump, claim);
  }
};

}  // namespace

std::string settle_mixture(Case& spec) {
  Mixture& mixture = spec.mixture;
  mixture.planned_seed = spec.seed;
  if (std::string conflict = weights_conflict(spec); !conflict.empty()) return conflict;
  if (!mixture.group_sizes.empty()) {
    mixture.experts = static_cast<int>(mixture.group_sizes.size());
    spec.m = std::accumulate(mixture.group_sizes.begin(), mixture.group_sizes.end(), int64_t{0});
  }
  if (mixture.experts == 0) return fmt::format("{} needs `experts`, `group_sizes` or `model`", spec.op);
  if (mixture.top_k > mixture.experts)
    return fmt::format("top_k {} is more than the {} experts", mixture.top_k, mixture.experts);
  if (mixture.experts % mixture.ep != 0)
    return fmt::format("ep {} does not divide the {} experts", mixture.ep, mixture.experts);
  if (mixture.local_experts() > kMaxExperts)
    return fmt::format("a GPU takes at most {} experts; raise `ep`", kMaxExperts);
  if (spec.m * mixture.top_k > kMaxPicks)
    return fmt::format("m times top_k is over the limit of {}", kMaxPicks);
  return {};
}

const Operation& grouped_gemm_operation() {
  static const GroupedGemm kOperation;
  return kOperation;
}

}  // namespace fp8bench
