// The steps that only a mixture of experts has. The rows of its tensors are the picks, sorted by expert.
#pragma once

#include "kernels/routing/catalog.hpp"
#include "ops/layer/parts.hpp"

namespace fp8bench {

RoutingProblem routing_problem(const Case& spec);

// Sorts the picks, and copies each token to its rows.
class DispatchStep : public Step {
 public:
  // Adds "topk_ids" and "topk_weights", and the results "places", "offsets", "row_weights" and rows().
  DispatchStep(Pipeline& pipeline, const Case& spec, Fp8Operand tokens);

  [[nodiscard]] const Fp8Operand& rows() const { return rows_; }
  // One that does the quantizer's step as well.
  [[nodiscard]] StepOffer quantizing_offer(const LaunchOptions& options) const {
    return offer_for(true, options);
  }

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override {
    return {offer_for(false, options)};
  }
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;

 private:
  [[nodiscard]] StepOffer offer_for(bool quantizes, const LaunchOptions& options) const;

  RoutingProblem routing_;
  Fp8Operand tokens_;
  Fp8Operand rows_;
  bool has_biases_;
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
  // Adds "out".
  CombineStep(Pipeline& pipeline, const Case& spec, std::string results);

  // For a layer whose steps are all ours: the places are older than the previous kernel.
  [[nodiscard]] CombineStep reading_places_early() const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;

 private:
  CombineProblem problem_;
  std::string results_;
};

}  // namespace fp8bench
