// Judges whole layers' results, and measures their error.
#pragma once

#include <memory>

#include "numerics/layer/replay.hpp"

namespace fp8bench {

// Keeps what it expects between calls. The inputs must stay as they are for as long as it lives. Their
// function, recipe and sums are replaced by those of the claim.
class LayerJudge {
 public:
  LayerJudge(Backend& backend, LayerInputs inputs)
      : backend_(backend), inputs_(std::move(inputs)), evident_(inputs_.fusion) {}

  // The result is held to the bound of bound.hpp, for each function and arithmetic that the claim leaves
  // open, and searched for the faults of faults.hpp. Its error against the unquantized layer is measured,
  // where that is known.
  Verdict judge(const Matrix& out, const std::optional<Matrix>& residual_out, const Claim& claim);

 private:
  class Candidate;
  struct Finding {
    Verdict verdict;
    std::shared_ptr<Candidate> candidate;  // that it is about
    std::optional<FoundFault> fault;
  };

  Finding judge_as(const Fusion& function, const Matrix& out, const Claim& claim);
  std::shared_ptr<Candidate> candidate(const Fusion& fusion, Accumulate accumulate, const Claim& claim);

  Backend& backend_;
  LayerInputs inputs_;
  Fusion evident_;
  std::shared_ptr<Candidate> last_;
};

}  // namespace fp8bench
