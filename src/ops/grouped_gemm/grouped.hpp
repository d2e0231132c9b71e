// out = x * w[e]^T for the rows of each expert e: the step, and what the operations with experts share.
#pragma once

#include "kernels/grouped/catalog.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {

using BindProduct = std::function<GroupedBuffers(const Tensors&, void* workspace)>;

class GroupedStep : public GemmStep {
 public:
  // Adds w, with a matrix like `one_w` for each expert, and the result. The pipeline has `x` and the layout's
  // counts already.
  GroupedStep(Pipeline& pipeline, const Case& spec, const Fp8Operand& x, const Fp8Operand& one_w,
              Link link = {});

  [[nodiscard]] const GroupedProblem& grouped() const { return grouped_; }
  [[nodiscard]] BindProduct grouped_buffers() const;
  // For a layer whose steps are all ours: the counts are older than the previous kernel.
  [[nodiscard]] GroupedStep reading_w_early() const;
  // The same step, whose kernels gather the values of x from the tensor `tokens`, by "row_tokens".
  [[nodiscard]] GroupedStep gathering(const std::string& tokens) const;

  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;

 private:
  [[nodiscard]] std::vector<ExpertRun> runs(Backend& backend, const Tensors& tensors) const override;

  GroupedProblem grouped_;
  std::string tokens_;
};

// For a product of whole matrices.
BindProduct without_counts(const GemmStep& step);

// Those of the grouped kernels, for any product.
std::vector<StepOffer> grouped_step_offers(const BindProduct& buffers, const Fp8Operand& w,
                                           const GroupedProblem& problem, const LaunchOptions& options);

// Adds "x" with generated values in the experts' rows, and the layout's counts. All other rows are NaN, and
// so are their scales.
Fp8Operand add_expert_rows(Pipeline& pipeline, const Case& spec);

// Completes the case's mixture, as Operation::settle does the case.
std::string settle_mixture(Case& spec);

std::vector<Reading> read_grouped(DumpReader& dump, const Claim& claim);

}  // namespace fp8bench
