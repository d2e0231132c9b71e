// Wide values to FP8 and scales: the step, and what the operations on one tensor share.
#pragma once

#include "ops/operand.hpp"
#include "ops/operation.hpp"
#include "reference/quantize_judge.hpp"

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
  void save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const override;
  [[nodiscard]] Verdict predict(int sm) const override;

 private:
  [[nodiscard]] QuantizeClaim claim_for(const Origin& origin) const;

  Case spec_;
  Fp8Operand x_;
  bool is_result_;
};

// An operation on a tensor of any rank, whose last dimension is K. Its one step gives its kernels.
class TensorOperation : public Operation {
 public:
  [[nodiscard]] const std::vector<std::string_view>& keys() const override;
  [[nodiscard]] std::string settle(Draft& draft) const override;
  [[nodiscard]] std::vector<int64_t> sizes(const Case& spec) const override;
  [[nodiscard]] std::vector<KernelFamily> kernels() const override;
};

// `wide` names the tensor that the kernel reads or writes beside `x`'s FP8 values and scales.
std::vector<StepOffer> converter_offers(const std::vector<Offer<QuantizeVariant>>& catalog,
                                        decltype(&quantize_launch) launch, const Fp8Operand& x,
                                        const std::string& wide, const LaunchOptions& options);

// Adds "quantized" and "scale".
void save_quantized(DumpWriter& dump, const Fp8Operand& x, const Tensors& tensors);

void save_quantize_claim(DumpWriter& dump, const QuantizeProblem& problem, const QuantizeClaim& claim);

// With `is_result`, the FP8 values are the case's result.
Verdict predict_tensor(const Case& spec, const Fp8Operand& x, bool is_result);

// A dump's "quantized" and "scale", and the wide tensors that go with them.
struct SavedTensor {
  ScaledMatrix quantized;
  std::optional<Matrix> input;
  std::optional<Matrix> out;
};

struct QuantizedDump {
  std::string op;
  Element wide;
  std::vector<Granularity> granularities;
  bool has_input = true;
};

// A reading for each way in which "scale" can go with "quantized". `judge` gets the two staged.
std::vector<Reading> read_quantized(DumpReader& dump, const Claims& claims, const QuantizedDump& kind,
                                    const std::function<Verdict(const ScaledMatrix&, Staging&)>& judge);

QuantizeClaim saved_claim(const ScaledMatrix& quantized, const Claims& claims);

// "input" may be absent only where there is an "out".
std::vector<Reading> read_tensor(DumpReader& dump, const Claims& claims, const std::string& op,
                                 Verdict (*judge)(Backend&, const SavedTensor&, const Claims&));

Verdict judge_saved_quantization(Backend& backend, const SavedTensor& saved, const Claims& claims);

}  // namespace fp8bench
