// out = x * w^T + bias: the step, and what the operations that end in it share.
#pragma once

#include "ops/operand.hpp"
#include "ops/operation.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {

class GemmStep : public Step {
 public:
  // Adds w, "bias" and the result. The pipeline has `x` already.
  GemmStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Fp8Operand w, Link link = {});

  // The same product of 16-bit operands, which it adds to the pipeline unless they are there.
  [[nodiscard]] GemmStep unquantized(Pipeline& pipeline) const;

  [[nodiscard]] const GemmProblem& problem() const { return problem_; }
  [[nodiscard]] const Fp8Operand& x() const { return x_; }
  [[nodiscard]] const Fp8Operand& w() const { return w_; }
  // Set where the step is unquantized.
  [[nodiscard]] std::optional<WideType> wide_operands() const { return wide_operands_; }
  [[nodiscard]] GemmBuffers buffers(const Tensors& tensors) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  void poison(Backend& /*backend*/, const Tensors& /*tensors*/) const override {}
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  void save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const override;
  [[nodiscard]] Verdict predict(int sm) const override;

 private:
  [[nodiscard]] std::string values_of(const Fp8Operand& operand) const;

  Case spec_;
  GemmProblem problem_;
  Fp8Operand x_;
  Fp8Operand w_;
  Link link_;
  std::optional<WideType> wide_operands_;
};

// Shows a product in a layer as the operation that `spec` has.
void place_in_layer(StepFacts& facts, const Link& link, const Case& spec, const Fp8Operand& x,
                    const Fp8Operand& w);

// What is asked of a product in a case, and the same as a dump's metadata.
GemmClaim claim_of(const Case& spec, const Origin& origin, bool wide_operands);
void save_product_claims(DumpWriter& dump, const Case& spec, const Origin& origin);

const std::vector<std::string_view>& product_keys();

// As Operation::settle. With `scale_serves_w`, a numeric scale is w's as well as x's.
std::string settle_product(Draft& draft, bool scale_serves_w);

std::vector<Reading> read_product(DumpReader& dump, const Claims& claims);

}  // namespace fp8bench
