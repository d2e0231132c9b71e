// The steps that only a mixture of experts has. The rows of its tensors are the picks, sorted by expert.
#pragma once

#include "kernels/routing/catalog.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/layer/parts.hpp"

namespace fp8bench {

inline constexpr const char* kDownBias = "w_down_bias";

RoutingProblem routing_problem(const Case& spec);

// Sorts the picks, and copies each token to its rows.
class DispatchStep : public Step {
 public:
  // Adds "topk_ids" and "topk_weights", and the results "places", "offsets", "row_weights", "row_tokens" and
  // rows().
  DispatchStep(Pipeline& pipeline, const Case& spec, Fp8Operand tokens);

  [[nodiscard]] const Fp8Operand& rows() const { return rows_; }
  [[nodiscard]] const Fp8Operand& tokens() const { return tokens_; }
  // With the step's own work alone.
  [[nodiscard]] DispatchProblem problem() const {
    return {routing_, tokens_.problem, rows_.problem.fp8.scale_strides};
  }
  [[nodiscard]] DispatchBuffers buffers(const Tensors& tensors, void* workspace) const;
  [[nodiscard]] StepOffer offer_for(const DispatchProblem& problem, const LaunchOptions& options) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override {
    return {offer_for(problem(), options)};
  }
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;

 private:
  RoutingProblem routing_;
  Fp8Operand tokens_;
  Fp8Operand rows_;
  std::string refusal_;  // of the whole chain
};

// The SwiGLU of the rows that experts have. It also multiplies each row's scales by the router's weight,
// which the down GEMM thus applies in fp32, before it rounds.
class ExpertSwigluStep : public FusedStep {
 public:
  ExpertSwigluStep(Pipeline& pipeline, const Case& spec);

  // The result, with those scales.
  [[nodiscard]] const Fp8Operand& weighted() const { return weighted_; }

  [[nodiscard]] FusedBuffers buffers(const Tensors& tensors, void* workspace) const override;
  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Tensors real_rows(Tensors tensors) const override;

 private:
  Fp8Operand weighted_;
  int experts_;
  bool has_padding_;
  int64_t rows_;
};

class CombineStep : public Step {
 public:
  // Adds "out". The down GEMM's bias is added here, where the router's weight is at hand.
  CombineStep(Pipeline& pipeline, const Case& spec, std::string results);

  // For a layer whose steps are all ours: the places are older than the previous kernel.
  [[nodiscard]] CombineStep reading_places_early() const;
  [[nodiscard]] const CombineProblem& problem() const { return problem_; }
  [[nodiscard]] CombineBuffers buffers(const Tensors& tensors) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;

 private:
  CombineProblem problem_;
  std::string results_;
};

struct MoeSteps {
  std::shared_ptr<const QuantizeStep> quantize;
  std::shared_ptr<const DispatchStep> dispatch;
  std::shared_ptr<const GroupedStep> gate_up;
  std::shared_ptr<const ExpertSwigluStep> swiglu;
  std::shared_ptr<const GroupedStep> down;
  std::shared_ptr<const CombineStep> combine;
};

// How our kernels do several of them at once.
Shortcuts moe_shortcuts(const MoeSteps& steps, const LaunchOptions& options);

}  // namespace fp8bench
