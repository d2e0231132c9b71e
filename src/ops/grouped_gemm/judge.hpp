// Judges every real row of a grouped GEMM's result, as one GEMM for each expert. Padding is never looked at.
#pragma once

#include <optional>
#include <vector>

#include "ops/grouped_gemm/layouts.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {

struct ExpertOperand {
  ScaledMatrix quantized;
  std::optional<Matrix> wide;
};

struct GroupedInputs {
  std::vector<ExpertRun> runs;
  std::vector<ExpertOperand> x;  // for each run
  std::vector<ExpertOperand> w;  // for each expert

  [[nodiscard]] GemmInputs of_run(std::size_t run) const {
    const ExpertOperand& weights = w[runs[run].expert];
    return {x[run].quantized, weights.quantized, {}, x[run].wide, weights.wide};
  }
};

// As GemmJudge. A tolerance holds for each expert, and an error is the root mean square of the rows'
// experts'.
class GroupedJudge {
 public:
  GroupedJudge(Backend& backend, GroupedInputs inputs);

  // `out` and the claim's baseline have all of x's rows.
  Verdict judge(const Matrix& out, const GemmClaim& claim);

 private:
  GemmJudge& judge_of(std::size_t run);
  [[nodiscard]] Matrix rows_in(std::size_t run, const Matrix& whole) const;
  void name_wrong_expert(Verdict& verdict, std::size_t run, const Matrix& out, GemmClaim claim) const;

  Backend& backend_;
  GroupedInputs inputs_;
  std::vector<std::optional<GemmJudge>> judges_;  // by run
};

}  // namespace fp8bench
