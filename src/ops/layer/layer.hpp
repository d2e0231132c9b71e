// A whole layer: the step that stands for all of its steps, and what `mlp` and `moe` share.
#pragma once

#include "ops/fused/fused.hpp"
#include "reference/layer/judge.hpp"

namespace fp8bench {

// Tensors that both layers have. `x` is the first GEMM's FP8 input, and `h` the second's.
inline constexpr const char* kWideX = "x_wide";
inline constexpr const char* kGateUpWeights = "w_gate_up";
inline constexpr const char* kDownWeights = "w_down";

class LayerStep : public Step {
 public:
  // For a pipeline that has all of its steps. It has a static scale of `h` calibrated on the unquantized
  // layer.
  LayerStep(Pipeline& pipeline, const Case& spec);

  [[nodiscard]] LayerInputs inputs(Backend& backend, const Tensors& tensors) const;

  [[nodiscard]] StepFacts facts() const override { return facts_; }
  // Ours are the chain's.
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& /*options*/) const override {
    return {};
  }
  void poison(Backend& /*backend*/, const Tensors& /*tensors*/) const override {}
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  void save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const override;
  [[nodiscard]] Verdict predict(int sm) const override;

 private:
  [[nodiscard]] bool has_experts() const { return spec_.mixture.experts > 0; }
  [[nodiscard]] int experts() const { return std::max(spec_.mixture.local_experts(), 1); }

  Case spec_;
  StepFacts facts_;
};

class LayerOperation : public Operation {
 public:
  explicit LayerOperation(bool has_experts) : has_experts_(has_experts) {}

  [[nodiscard]] std::string settle(Draft& draft) const override;
  [[nodiscard]] std::vector<int64_t> sizes(const Case& spec) const override {
    return {spec.m, spec.n, spec.k};
  }
  [[nodiscard]] std::vector<KernelFamily> kernels() const override { return {}; }
  [[nodiscard]] bool recognizes(const DumpReader& dump) const override;
  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claims& claims) const override;

 private:
  bool has_experts_;
};

}  // namespace fp8bench
