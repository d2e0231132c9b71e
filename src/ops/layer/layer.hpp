// A whole layer: the step that stands for all of its steps, and what `mlp` and `moe` share.
#pragma once

#include "numerics/layer/judge.hpp"
#include "ops/fused/fused.hpp"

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
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Claim claim(Claim known) const override { return with_case(std::move(known), spec_); }
  [[nodiscard]] Sample sample(const TensorCore& core) const override;

 private:
  [[nodiscard]] bool has_experts() const { return spec_.mixture.experts > 0; }
  [[nodiscard]] int experts() const { return std::max(spec_.mixture.local_experts(), 1); }

  Case spec_;
  StepFacts facts_;
};

class LayerOperation : public Operation {
 public:
  explicit LayerOperation(OperationNames names)
      : Operation(std::move(names)), has_experts_(takes("experts")) {
    claims = {"recipe", "scale_format", "activation_format"};
  }

  [[nodiscard]] std::string settle(Draft& draft) const override;
  void fit(const Descriptions& given, Draft& draft) const override;
  [[nodiscard]] bool recognizes(const DumpReader& dump) const override;
  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override;

 private:
  bool has_experts_;
};

}  // namespace fp8bench
