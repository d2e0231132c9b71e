// Judges whole layers' results, and measures their error.
#pragma once

#include "core/case.hpp"
#include "core/verdict.hpp"
#include "reference/layer/forward.hpp"

namespace fp8bench {

struct LayerClaim {
  Match required = Match::bounded;
  bool poisoned = false;
  std::optional<Tolerance> tolerance;
  std::optional<Matrix> baseline;  // cuBLASLt's result, which a tolerance against it needs
};

// Keeps what it expects between calls. The inputs must stay as they are for as long as it lives.
class LayerJudge {
 public:
  LayerJudge(Backend& backend, LayerInputs inputs) : backend_(backend), inputs_(std::move(inputs)) {}

  // For a result whose way is not known. It is held to the bound of bound.hpp, and measured.
  Verdict judge(const Matrix& out, const std::optional<Matrix>& residual_out, const LayerClaim& claim);
  // Adds the error against the unquantized layer, if that is known, and applies the tolerance.
  void measure(Verdict& verdict, const Matrix& out, const LayerClaim& claim);

  // What our chain gives, but for its approximate exp and rsqrt.
  const Matrix& model();

 private:
  const LayerValues& ideal();
  const Matrix& unquantized();

  Backend& backend_;
  LayerInputs inputs_;
  std::optional<LayerValues> ideal_;
  std::optional<OwnedMatrix> model_;
  std::optional<OwnedMatrix> unquantized_;
};

}  // namespace fp8bench
