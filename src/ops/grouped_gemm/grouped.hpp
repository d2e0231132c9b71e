// out = x * w[e]^T for the rows of each expert e: the step, and what the operations with experts share.
#pragma once

#include "ops/grouped_gemm/operands.hpp"
#include "ops/operation.hpp"

namespace fp8bench {

class GroupedStep : public Step {
 public:
  // Adds the tensors "x", "w", the layout's counts and "out".
  GroupedStep(Pipeline& pipeline, const Case& spec);
  // In a layer, where earlier steps write `x` and "offsets". Adds w and the result.
  GroupedStep(Pipeline& pipeline, const Case& spec, const Fp8Operand& x, const Fp8Operand& w, Link link);

  // The same product of 16-bit operands, which it adds to the pipeline unless they are there.
  [[nodiscard]] GroupedStep unquantized(Pipeline& pipeline) const;

  [[nodiscard]] const GroupedProblem& problem() const { return x_.problem; }
  // What the counts will be, which only a baseline that runs on the host may use.
  [[nodiscard]] const std::vector<ExpertRun>& planned_runs() const { return runs_; }
  [[nodiscard]] const Fp8Operand& x() const { return x_.operand; }
  [[nodiscard]] const ExpertWeights& w() const { return w_; }
  [[nodiscard]] bool in_layer() const { return link_.in_layer(); }
  [[nodiscard]] GroupedBuffers buffers(const Tensors& tensors, void* workspace) const;
  // For a layer whose steps are all ours: the counts are older than the previous kernel.
  [[nodiscard]] GroupedStep reading_w_early() const;
  // Set where the step is unquantized.
  [[nodiscard]] std::optional<WideType> wide_operands() const { return wide_operands_; }
  [[nodiscard]] GroupedInputs inputs(const std::vector<ExpertRun>& runs, const Tensors& tensors) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  void poison(Backend& /*backend*/, const Tensors& /*tensors*/) const override {}
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  void save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const override;
  [[nodiscard]] Verdict predict(int sm) const override;

 private:
  [[nodiscard]] double idle_bytes() const;

  Case spec_;
  std::vector<int64_t> counts_;
  ExpertRows x_;
  ExpertWeights w_;
  std::vector<ExpertRun> runs_;
  std::optional<WideType> wide_operands_;
  Link link_;
};

// For an operation that takes no real weights: why the case cannot exist, or nothing where it can.
std::string weights_conflict(const Case& spec);

// Completes the case's mixture, as Operation::settle does the case.
std::string settle_mixture(Case& spec);

std::vector<Reading> read_grouped(DumpReader& dump, const Claims& claims);

}  // namespace fp8bench
