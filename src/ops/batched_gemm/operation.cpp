// batched_gemm: equally many rows for each of several weights.
#include <climits>

#include "ops/batched_gemm/batched.hpp"

namespace fp8bench {
namespace {

class BatchedGemm : public Operation {
 public:
  BatchedGemm()
      : Operation({.name = "batched_gemm",
                   .parameters = {"x", "w", "x_scale", "w_scale", "out"},
                   .keys = {"n", "nk", "batch", "weight_format", "weight_granularity", "accumulate",
                            "batch_invariant"},
                   .claims = kProductClaims,
                   .dump_tensors = "x [B,M,K], w [B,N,K], x_scale, w_scale and out [B,M,N]"}) {}

  [[nodiscard]] std::string settle(Draft& draft) const override {
    if (draft.spec.weights) return "batched_gemm takes no `weights`";
    if (draft.spec.batch * std::max(draft.spec.m, draft.spec.n) > INT_MAX)
      return "all batches together have at most 2147483647 rows of x, and as many of w";
    return settle_product(draft, true);
  }

  void fit(const Descriptions& given, Draft& draft) const override {
    fit_product(given, draft, "x", "BMK", "BNK");
    draft.spec.batch = static_cast<int>(given.size("w", "BNK", 'B', 1, kMaxExperts));
  }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override { return batched_pipeline(spec); }

  // Without counts, a w of three dimensions has no experts.
  [[nodiscard]] bool recognizes(const DumpReader& dump) const override {
    return dump.rank("x") == 3 && dump.rank("w") == 3 && !dump.has("offsets") && !dump.has("m_indices") &&
           !dump.has("masked_m");
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    return claim.op == name || recognizes(dump) ? read_batched(dump, claim) : std::vector<Reading>();
  }
};

}  // namespace

const Operation& batched_gemm_operation() {
  static const BatchedGemm kOperation;
  return kOperation;
}

}  // namespace fp8bench
