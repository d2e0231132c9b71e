#include "ops/batched_gemm/batched.hpp"
#include "ops/grouped_gemm/grouped.hpp"

namespace fp8bench {
namespace {

// A tensor scale serves all batches, as in cuBLASLt.
Fp8Operand in_batches(const Fp8Operand& one, int64_t count) {
  Fp8Operand all = batched(one, count);
  if (all.problem.fp8.scaling.is_tensor()) all.problem.fp8.scale_strides.batch = 0;
  return all;
}

ProductKind batched_kind(const Case& spec) {
  ProductKind kind{"batched_gemm", "batched GEMM", "batch"};
  for (int batch = 0; batch < spec.batch && spec.m > 0; ++batch)
    kind.runs.push_back({batch, batch * spec.m, spec.m});
  return kind;
}

class BatchedStep : public GemmStep {
 public:
  using GemmStep::GemmStep;

  // The dense kernels' small tiles take batches, and the grouped kernels take any. Those win once an SM has
  // enough tiles to hide their longer start.
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override {
    const Product& product = problem();
    std::vector<StepOffer> offers = GemmStep::own_offers(options);
    if (product.x.batches == 1) return offers;
    std::erase_if(offers, [](const StepOffer& offer) { return offer.variant.starts_with("portable"); });
    const int64_t tiles = product.x.batches * ceil_div(product.m(), 64) * ceil_div(product.n(), 128);
    const bool many_tiles = product.m() > 16 && tiles > 6 * int64_t{options.device.sm_count};
    const std::vector<StepOffer> grouped =
        grouped_step_offers(without_counts(*this), w(), without_counts(product), options);
    offers.insert(many_tiles ? offers.begin() : offers.end(), grouped.begin(), grouped.end());
    std::stable_partition(offers.begin(), offers.end(),
                          [](const StepOffer& offer) { return offer.refusal.empty(); });
    return offers;
  }
};

}  // namespace

Pipeline batched_pipeline(const Case& spec) {
  const Fp8Operand x = in_batches({"x", x_problem(spec)}, spec.batch);
  const Fp8Operand w = in_batches({"w", w_problem(spec), Source::weights}, spec.batch);
  Pipeline pipeline;
  add_operand(pipeline, spec, x, Use::input);
  pipeline.steps = {std::make_shared<BatchedStep>(pipeline, spec, x, w, Link{}, batched_kind(spec))};
  return pipeline;
}

}  // namespace fp8bench
