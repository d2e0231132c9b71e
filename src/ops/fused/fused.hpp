// A quantizer that computes its own input: the step, and what the two operations on it share.
#pragma once

#include "numerics/judge/fused_judge.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {

// "swiglu_quantize" or "rmsnorm_quantize".
std::string fused_op_name(Producer producer);

// As Operation::settle.
std::string settle_fusion(Fusion& fusion);

class FusedStep : public Step, public std::enable_shared_from_this<FusedStep> {
 public:
  // Adds a norm's "weight", "residual" and "residual_out", and the result with its scales. It adds the input
  // too, unless an earlier step writes that.
  FusedStep(Pipeline& pipeline, const Case& spec, Producer producer, std::string input = "input",
            Link link = {.result = "x"});

  [[nodiscard]] const FusedProblem& problem() const { return problem_; }
  [[nodiscard]] const Fp8Operand& result() const { return x_; }
  [[nodiscard]] virtual FusedBuffers buffers(const Tensors& tensors, void* workspace) const;
  // Our pick, which lets the next GEMM fetch its weights while the previous kernel still runs.
  [[nodiscard]] StepOffer bridging_offer(const LaunchOptions& options) const;
  [[nodiscard]] FusedInputs inputs(const Tensors& tensors) const;
  // Writes a right result, or else one that is wrong everywhere.
  void write_result(Backend& backend, const Tensors& tensors, bool right) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  void poison(Backend& backend, const Tensors& tensors) const override {
    write_result(backend, tensors, false);
  }
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Claim claim(Claim known) const override;
  [[nodiscard]] Sample sample(const TensorCore& core) const override;

 private:
  [[nodiscard]] std::vector<StepOffer> offers_for(const FusedProblem& problem,
                                                  const LaunchOptions& options) const;

  Case spec_;
  FusedProblem problem_;
  std::string input_;
  Link link_;
  Fp8Operand x_;
};

class FusedOperation : public TensorOperation {
 public:
  FusedOperation(Producer producer, std::vector<std::string> its_parameters,
                 std::vector<std::string_view> its_keys, std::string its_dump_tensors)
      : TensorOperation({fused_op_name(producer), std::move(its_parameters), std::move(its_keys),
                         kQuantizerClaims, std::move(its_dump_tensors)}),
        producer_(producer) {}

  [[nodiscard]] std::string settle(Draft& draft) const override;
  void fit(const Descriptions& given, Draft& draft) const override;
  [[nodiscard]] Pipeline pipeline(const Case& spec) const override;
  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override;

 private:
  Producer producer_;
};

}  // namespace fp8bench
