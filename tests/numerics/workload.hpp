// A case's operands and result in a backend's memory, laid out as the kernels get them.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "base/core/names.hpp"
#include "formats/tensors/tensor.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/judge/gemm_judge.hpp"
#include "numerics/judge/quantize_judge.hpp"

namespace fp8bench {

inline std::ostream& operator<<(std::ostream& stream, Match match) { return stream << name_of(match); }
inline std::ostream& operator<<(std::ostream& stream, Status status) { return stream << name_of(status); }

namespace test {

// Generated, or `values` if there are any, and quantized by the reference. Padding holds a huge number.
struct QuantizedOperand {
  QuantizedOperand(Backend& on, const Case& spec, Input input, const std::vector<float>& values = {});

  // As of our own kernel's result.
  [[nodiscard]] Claim claim(const Case& spec) const;

  QuantizeProblem problem;
  std::vector<Memory> memory;
  QuantizeBuffers buffers;
  Matrix wide;
  ScaledMatrix quantized;
};

// `out` starts as the model's result with K unsplit.
struct GemmWorkload {
  GemmWorkload(Backend& on, const Case& gemm);

  Backend& backend;
  Case spec;
  QuantizedOperand x;
  QuantizedOperand w;
  OwnedMatrix bias;
  OwnedMatrix out;
  GemmInputs inputs;

  [[nodiscard]] Claim ours(int k_splits = 1) const {
    return with_case(launch_claim(90, GemmArithmetic{Instruction::native, k_splits}), spec);
  }
  [[nodiscard]] Claim theirs(int sm = 90) const { return with_case(launch_claim(sm), spec); }
  [[nodiscard]] Verdict judge(const Claim& claim) const {
    return GemmJudge(backend, inputs).judge(out.view, claim);
  }
};

Case gemm_case(int64_t m, int64_t n, int64_t k, Granularity granularity = Granularity::tensor,
               Accumulate accumulate = Accumulate::precise, Data data = Data::normal,
               WideType dtype = WideType::bf16);
Case quantize_case(int64_t m, int64_t k, Granularity granularity, Recipe recipe = Recipe::standard,
                   Data data = Data::normal, WideType dtype = WideType::fp32);

Matrix matrix_in(const Tensor& tensor);

// One unscaled product that an H100 computed.
struct RecordedProduct {
  std::string name;
  Accumulate accumulate;
  GemmInputs inputs;
  Matrix out;
};

// Those of tests/data/tensor_core_h100.safetensors.
std::vector<RecordedProduct> recorded_products();

// In row-major order.
std::vector<std::uint32_t> codes_of(const Matrix& matrix, Backend& backend = host_backend());
std::vector<float> values_of(const Matrix& matrix);

// Whether the reason or a note contains `text`.
bool mentions(const Verdict& verdict, const std::string& text);

}  // namespace test
}  // namespace fp8bench
