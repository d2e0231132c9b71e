// Wide values to FP8 and scales: the step, and what the operations on one tensor share.
#pragma once

#include "numerics/judge/quantize_judge.hpp"
#include "ops/operand.hpp"
#include "ops/operation.hpp"

namespace fp8bench {

class QuantizeStep : public Step {
 public:
  // Adds the operand's tensors. `use` is that of its FP8 values.
  QuantizeStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Use use);

  [[nodiscard]] const Fp8Operand& x() const { return x_; }

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  void poison(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Claim claim(Claim known) const override;
  [[nodiscard]] Sample sample(const TensorCore& core) const override;

 protected:
  [[nodiscard]] const Case& spec() const { return spec_; }

 private:
  Case spec_;
  Fp8Operand x_;
  bool is_result_;
};

// For a case with `transpose`.
class CastStep : public QuantizeStep {
 public:
  CastStep(Pipeline& pipeline, const Case& spec, const Fp8Operand& x);

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  void poison(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Claim claim(Claim known) const override;
  [[nodiscard]] Sample sample(const TensorCore& core) const override;

 private:
  [[nodiscard]] bool writes_plain() const { return spec().transpose == Transpose::both; }
  [[nodiscard]] bool shares_scale() const { return x().problem.fp8.scaling.is_tensor(); }
  [[nodiscard]] std::string turned_scale() const { return shares_scale() ? x().scale() : turned_.scale(); }

  Fp8Operand turned_;
};

// An operation on a tensor of any rank, whose last dimension is K. Its one step gives its kernels.
class TensorOperation : public Operation {
 public:
  using Operation::Operation;

  [[nodiscard]] std::string settle(Draft& draft) const override;
  [[nodiscard]] std::vector<int64_t> sizes(const Case& spec) const override;
  [[nodiscard]] std::vector<KernelFamily> kernels() const override;
};

inline const std::vector<std::string_view> kTensorKeys{"group_size", "sample"};
inline const std::vector<std::string_view> kQuantizerClaims{"recipe", "scale", "scale_format"};

// `wide` names the tensor that the kernel reads or writes beside `x`'s FP8 values and scales.
std::vector<StepOffer> converter_offers(const std::vector<Offer<QuantizeVariant>>& catalog,
                                        decltype(&quantize_launch) launch, const Fp8Operand& x,
                                        const std::string& wide, const LaunchOptions& options);

// As Operation::fit. `wide` is the tensor that has the `dtype`, and `sized` one that is [M,K].
void fit_tensor(const Descriptions& given, Draft& draft, const std::string& wide, const std::string& sized);

// Adds the cap on amax that a file may have among its tensors.
Claim with_scale_ub(Claim claim, Backend& backend, const std::optional<Matrix>& scale_ub);

// What a case says of a step that writes or reads `x`. Only the case's result is held to its tolerance.
Claim claim_of_quantized(Claim known, const Case& spec, const Fp8Operand& x, bool is_result);

// Rows of `x` under its names, wide and quantized, with no step yet. `x` becomes their description.
Sample sample_of_quantized(const Case& spec, Fp8Operand& x);

struct QuantizedDump {
  std::string op;
  Element wide;
  std::vector<Granularity> granularities;
  Tensors others;  // all but "quantized" and "scale"
};

// A reading for each way in which "scale" can go with "quantized".
std::vector<Reading> read_quantized(DumpReader& dump, const Claim& claim, const QuantizedDump& kind);

// "input" may be absent only where there is an "out".
std::vector<Reading> read_tensor(DumpReader& dump, const Claim& claim, const std::string& op);

}  // namespace fp8bench
