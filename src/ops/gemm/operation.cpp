// gemm: the product of two operands that were quantized beforehand.
#include "ops/gemm/gemm.hpp"

namespace fp8bench {
namespace {

std::vector<std::string_view> gemm_keys() {
  std::vector<std::string_view> keys = product_keys();
  keys.insert(keys.end(), {"add", "out_format"});
  return keys;
}

class Gemm : public Operation {
 public:
  Gemm()
      : Operation({.name = "gemm",
                   .parameters = {"x", "w", "x_scale", "w_scale", "bias", "c", "out_scale", "out"},
                   .keys = gemm_keys(),
                   .claims = kProductClaims,
                   .dump_tensors = "x [M,K], w [N,K], x_scale, w_scale, out [M,N], and optionally bias [N], "
                                   "c [M,N] and out_scale"}) {}

  [[nodiscard]] std::string settle(Draft& draft) const override { return settle_product(draft, true); }

  void fit(const Descriptions& given, Draft& draft) const override { fit_product(given, draft); }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", x_problem(spec)};
    Pipeline pipeline;
    add_operand(pipeline, spec, x, Use::input);
    pipeline.steps = {
        std::make_shared<GemmStep>(pipeline, spec, x, Fp8Operand{"w", w_problem(spec), Source::weights})};
    return pipeline;
  }

  [[nodiscard]] std::vector<KernelFamily> kernels() const override {
    std::vector<KernelFamily> families;
    for (const auto& [kernel, family] : {std::pair{GemmKernel::persistent, "persistent"},
                                         {GemmKernel::low_latency, "low-latency"},
                                         {GemmKernel::portable, "portable"}}) {
      families.push_back({family, family + std::string(" GEMM")});
      for (const Offer<GemmVariant>& offer : gemm_offers(Product{}, {})) {
        if (offer.variant.kernel == kernel && !offer.variant.restates() && !offer.variant.realigns)
          families.back().variants.push_back(offer.variant.name);
      }
    }
    families.push_back({"mx", "MXFP8, restated for one of those"});
    for (const Offer<GemmVariant>& offer : gemm_offers(Product{}, {})) {
      if (offer.variant.restates()) families.back().variants.push_back(offer.variant.name);
    }
    families.push_back({"realigned", "Unaligned rows, copied for one of those", {"realigned"}});
    return families;
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    if (!dump.has("w") && (!dump.has("x") || dump.has("quantized"))) return {};
    if (dump.rank("w") == 3) return {};
    return read_product(dump, claim);
  }
};

}  // namespace

const Operation& gemm_operation() {
  static const Gemm kOperation;
  return kOperation;
}

}  // namespace fp8bench
