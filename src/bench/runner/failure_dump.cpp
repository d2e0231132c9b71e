#include "bench/runner/failure_dump.hpp"

#include "config/claims.hpp"

namespace fp8bench {

void save_step(DumpWriter& dump, const Step& step, const Tensors& tensors, Claim claim) {
  const StepFacts facts = step.facts();
  if (facts.op.empty()) return;
  const Operation& operation = operation_named(facts.op);
  const Tensors real = step.real_rows(tensors);
  for (const std::string& parameter : operation.parameters) {
    if (!facts.touches(facts.tensor_for(parameter))) continue;
    const BoundTensor& tensor = real.bound.at(facts.tensor_for(parameter));
    dump.add(parameter, tensor.operand, tensor.data, tensor.shape());
  }
  claim.op = facts.op;
  for (const auto& [key, text] : claim_as_metadata(claim, operation)) dump.claim(key, text);
}

}  // namespace fp8bench
