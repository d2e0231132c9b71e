#include "ops/reading.hpp"

#include "ops/operation.hpp"

namespace fp8bench {

void Reading::bind(const std::string& name, const std::string& scale_name, const StoredOperand& stored) {
  tensors.bound[name] = {stored.operand, stored.values};
  tensors.bound[scale_name] = {stored.operand.scales(), stored.scales};
  tensors.memory.push_back(stored.unpacked);
  notes.insert(notes.end(), stored.notes.begin(), stored.notes.end());
}

void Reading::judge_as(const Case& of_step) {
  steps.push_back(operation_named(of_step.op).pipeline(of_step).final_step());
}

}  // namespace fp8bench
