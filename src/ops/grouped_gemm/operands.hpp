// A grouped GEMM's operands as tensors: how they lie, how they are filled, and each expert's part of them.
#pragma once

#include <string>
#include <vector>

#include "ops/grouped_gemm/judge.hpp"
#include "ops/operand.hpp"

namespace fp8bench {

// Each expert's N x K weights, quantized by themselves. The operand's problem is one expert's.
struct ExpertWeights {
  Fp8Operand operand;
  int experts = 1;

  // `one` is as a dense GEMM has it.
  ExpertWeights(Fp8Operand one, int count);

  void add_to(Pipeline& pipeline, const Case& spec) const;
  [[nodiscard]] ExpertOperand of(int expert, const Tensors& tensors) const;
};

// All experts' rows of x.
struct ExpertRows {
  Fp8Operand operand;
  GroupedProblem problem;

  // `runs` get generated values. All other rows are NaN, and so are their scales.
  void add_to(Pipeline& pipeline, const Case& spec, const std::vector<ExpertRun>& runs) const;
  [[nodiscard]] ExpertOperand of(const ExpertRun& run, const Tensors& tensors) const;

 private:
  [[nodiscard]] bool has_slabs_of_scales() const {
    return problem.layout == ExpertLayout::masked && problem.gemm.block_scaled();
  }
  void fill(Backend& backend, const Case& spec, const std::vector<ExpertRun>& runs,
            const Tensors& tensors) const;
};

}  // namespace fp8bench
