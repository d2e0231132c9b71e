// Judges every element of GEMM results.
#pragma once

#include <memory>
#include <optional>

#include "numerics/judge/claim.hpp"

namespace fp8bench {

// Fill a wide result (of a GEMM or a dequantization) with this byte before a checked launch. It makes a NaN
// that no GPU instruction produces, so an unwritten element is caught even where NaN is right.
inline constexpr int kPoisonByte = 0xFF;

// x is M x K and w is N x K, scaled by tensor, row, group or block, of 128 or of 32. For an unquantized GEMM,
// such as `cublaslt-bf16`, give wide values and no scales: {.x = {x}, .w = {w}}.
struct GemmInputs {
  ScaledMatrix x;
  ScaledMatrix w;
  std::optional<Matrix> bias;  // 1 x N
  // The values before quantizing. Where one is absent, its dequantized values stand in; without both there is
  // no quantization error.
  std::optional<Matrix> wide_x;
  std::optional<Matrix> wide_w;
  std::optional<Matrix> c;  // M x N. It is added as the bias is, and to that first.
  float out_factor = 1;  // takes the result to the units of an FP8 output, as the last step before rounding
};

// Without the wide values.
GemmInputs gemm_inputs(const Product& problem, const GemmBuffers& buffers);

// Keeps what it expects between calls, so make one for a case and show it every contender's result. The
// inputs must stay as they are for as long as it lives.
class GemmJudge {
 public:
  GemmJudge(Backend& backend, const GemmInputs& inputs);
  GemmJudge(GemmJudge&&) noexcept;
  GemmJudge& operator=(GemmJudge&&) noexcept;
  ~GemmJudge();

  // The status is `pass` or `fail`, or `error` where what the claim asks for cannot be checked.
  Verdict judge(const Matrix& out, const Claim& claim);
  // A quick way for the many products of one launch, with no search and no sample on the host. It gives a
  // verdict only if `out` has the bits of the arithmetic by which `other` last passed a result as `exact`.
  std::optional<Verdict> judge_like(const GemmJudge& other, const Matrix& out, const Claim& claim);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Whether a few hundred elements of a result pass, by more than a weak check.
bool is_right_on_sample(Backend& backend, const GemmInputs& inputs, const Matrix& out, Claim claim);

// Writes the bits that a kernel with this arithmetic must give, by default with an H100's `wgmma`.
void model_gemm(Backend& backend, const GemmInputs& inputs, Accumulate accumulate, int k_splits,
                const Matrix& out, const TensorCore& core = {});

}  // namespace fp8bench
