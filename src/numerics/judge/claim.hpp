// What is known of a result beyond its bytes, and what is asked of it. Every judge takes one.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/core/case.hpp"
#include "base/core/verdict.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/tensor_core.hpp"

namespace fp8bench {

enum class Origin : std::uint8_t {
  built_in,  // our kernels, or the baseline's library
  plugin,
  // It cannot be tried again on other values. So a result that is only `bounded` fails if a known fault gives
  // its bits, and one that shows too little is undecided.
  file,
};

struct Claim {
  Origin origin = Origin::built_in;
  TensorCore core;  // of the GPU and the instruction that computed it

  // How it was computed. Whatever is absent is inferred from the tensors, or searched for.
  std::optional<std::string> op;
  std::optional<Granularity> granularity;
  std::optional<Granularity> weight_granularity;
  std::optional<Fp8Format> activation_format;
  std::optional<Accumulate> accumulate;    // absent: either will do, but `fast` only if it costs little
  std::optional<int> k_splits;             // in the order of kernels/arithmetic.hpp
  std::optional<GemmArithmetic> declared;  // by a kernel of ours, whose bits are predicted
  std::optional<Recipe> recipe;
  std::optional<ScaleChoice> scale;
  std::optional<ScaleFormat> scale_format;
  std::optional<ScaleLayout> scale_layout;
  std::optional<Rounding> rounding;
  std::optional<GateLayout> gate_layout;
  std::optional<Activation> activation;
  std::optional<float> swiglu_limit;
  std::optional<Norm> norm;
  std::optional<RouterWeight> router_weight;
  std::optional<float> epsilon;
  std::optional<bool> add;
  std::optional<Fp8Format> out_format;
  std::optional<Transpose> transpose;
  std::optional<bool> record_amax;
  std::optional<float> input_tolerance;  // a quantizer computed its input itself, to this relative error
  std::optional<float> scale_ub;         // a quantizer's cap on amax

  // What is asked of it.
  Match required = Match::bounded;  // missing it is undecided on a GPU whose model is unverified
  std::optional<Tolerance> tolerance;
  std::optional<Against> against;           // where a file names what its tolerance is against
  std::optional<Matrix> baseline;           // cuBLASLt's result, which a tolerance against it needs
  std::optional<DataSource> representable;  // a quantizer's input, whose scales and bytes must come back

  // How it is judged.
  bool poisoned = false;  // before the launch, every element of the result was made wrong
  // It is the model's own result, or that of steps which have each passed, so only its errors are measured.
  bool is_proven = false;
  bool diagnoses = true;              // a failure looks for its cause, which takes up to a second or so
  bool measures_quantization = true;  // which takes one more product, of the unquantized operands

  // How its file is read.
  std::optional<std::set<std::string>> transposed;  // the names of the tensors that are saved so
  std::set<std::string> ignored;  // tensors and keys of the metadata that are no part of the result

  [[nodiscard]] bool is_foreign() const { return origin != Origin::built_in; }
  // Such a scale was given in advance, so it need not follow from the input.
  [[nodiscard]] bool has_static_scale() const { return scale && scale->source != ScaleSource::dynamic; }
  // The number that a static scale must be, where it is stored in `type`.
  [[nodiscard]] std::optional<float> given_scale(Element type) const;
  [[nodiscard]] bool is_transposed(const std::string& name) const {
    return transposed && transposed->contains(name);
  }
};

// Of a poisoned result that a kernel has just written. Where the kernel declares its arithmetic, and the
// model can predict that, its very bits are required.
Claim launch_claim(int sm, const std::optional<GemmArithmetic>& declared = std::nullopt,
                   const ProbedCores& probed = {});

// Adds all that a case says of its results. A recipe or a rounding that the case leaves at its default is the
// choice of another's kernel, unless bits are required.
Claim with_case(Claim claim, const Case& spec);

}  // namespace fp8bench
