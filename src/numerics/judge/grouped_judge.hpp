// Judges a product whose w has a matrix for each expert or batch, as one GEMM for each. Rows of padding are
// never looked at.
#pragma once

#include <optional>
#include <vector>

#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

// Rows that follow each other, and are one expert's. It is never empty.
struct ExpertRun {
  int expert = 0;
  int64_t first = 0;
  int64_t rows = 0;

  friend bool operator==(const ExpertRun&, const ExpertRun&) = default;
};

struct ExpertOperand {
  ScaledMatrix quantized;
  std::optional<Matrix> wide;

  [[nodiscard]] ExpertOperand rows(int64_t first, int64_t count) const;
};

struct GroupedInputs {
  std::vector<ExpertRun> runs;
  std::vector<ExpertOperand> x;  // for each run
  std::vector<ExpertOperand> w;  // for each expert
  std::string noun = "expert";   // or "batch", in messages
  std::optional<Matrix> bias;    // with a row for each expert

  [[nodiscard]] GemmInputs of_run(std::size_t run) const;
};

// As GemmJudge. A tolerance holds for each expert, and an error is the root mean square of the rows'
// experts'.
class GroupedJudge {
 public:
  GroupedJudge(Backend& backend, GroupedInputs inputs);

  // `out` and the claim's baseline have all of x's rows.
  Verdict judge(const Matrix& out, const Claim& claim);

 private:
  std::vector<Verdict> judge_runs(const std::vector<std::size_t>& order, const Matrix& out,
                                  const Claim& claim);
  GemmJudge& judge_of(std::size_t run);
  [[nodiscard]] Matrix rows_in(std::size_t run, const Matrix& whole) const;
  void name_wrong_expert(Verdict& verdict, std::size_t run, const Matrix& out, Claim claim) const;

  Backend& backend_;
  GroupedInputs inputs_;
  std::vector<std::optional<GemmJudge>> judges_;  // by run
};

}  // namespace fp8bench
