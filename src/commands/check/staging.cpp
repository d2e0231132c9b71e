#include "commands/check/staging.hpp"

#include "numerics/model/slices.hpp"

namespace fp8bench {

Verdict Staging::judge(const Step& step, const Tensors& tensors, const Claim& claim) {
  const StepFacts facts = step.facts();
  Tensors of_step;
  for (const auto& [name, tensor] : tensors.bound) of_step.bound[facts.tensor_for(name)] = staged(tensor);
  return judge_by(step.judge(backend_, of_step), claim);
}

BoundTensor Staging::staged(BoundTensor tensor) {
  const Operand& operand = tensor.operand;
  if (!copies_tensors_ || operand.size() == 0) return tensor;
  const int64_t bytes = (operand.batches - 1) * operand.strides.batch * bytes_of(operand.type) +
                        bytes_spanned(view_of(operand, nullptr));
  Memory& copy = copies_[{tensor.data, bytes}];
  if (!copy) {
    copy = backend_.allocate(bytes);
    backend_.copy(copy.get(), tensor.data, bytes);
  }
  tensor.data = copy.get();
  return tensor;
}

}  // namespace fp8bench
