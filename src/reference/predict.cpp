#include "reference/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/names.hpp"
#include "reference/gemm_errors.hpp"
#include "reference/quantize_judge.hpp"
#include "reference/round_trip.hpp"

namespace fp8bench {
namespace {

// These keep a case to a small part of a second.
constexpr int64_t kMostElements = int64_t{1} << 20;  // of a generated operand
constexpr int64_t kMostMultiplyAdds = int64_t{1} << 24;
constexpr int64_t kMostOutputs = int64_t{1} << 18;
constexpr int64_t kMostK = int64_t{1} << 17;  // of generated operands; it leaves 8 x 8 outputs

// An operand in host memory, wide and quantized.
struct HostOperand {
  std::vector<Memory> memory;
  Matrix wide;
  ScaledMatrix quantized;
  QuantizeProblem problem;
};

// Generated rows are alike, so the first ones stand for all. `spec` is already cut down to those.
HostOperand make_operand(const Case& spec, Operand operand, const QuantizeProblem& whole,
                         const std::optional<Matrix>& real) {
  Backend& host = host_backend();
  QuantizeProblem problem = whole;
  problem.rows = operand == Operand::x ? spec.m : spec.n;
  problem.columns = spec.k;
  const ScaleShape shape =
      scale_shape(problem.granularity, problem.rows, problem.columns, problem.group_size);
  problem.wide_stride = problem.fp8_stride = problem.columns;
  problem.scale_strides = {shape.columns, 1};
  const OwnedMatrix wide = allocate_matrix(host, element_of(problem.wide), problem.rows, problem.columns);
  const Memory fp8 = host.allocate(wide.view.size());
  const Memory scales = host.allocate(shape.rows * shape.columns * bytes_of(problem.scale_type));
  if (real) {
    convert(host, *real, wide.view);
  } else {
    generate(host, data_source(spec, operand, problem), wide.view);
  }
  quantize_operand(host, spec, problem,
                   {wide.memory.get(), static_cast<std::uint8_t*>(fp8.get()), scales.get()});
  return {{wide.memory, fp8, scales}, wide.view, scaled_matrix(problem, fp8.get(), scales.get()), problem};
}

// How many rows of x and of w to multiply: as many as the limits allow, as near a square as the shape allows.
Extent sample_extent(int64_t m, int64_t n, int64_t k) {
  const int64_t depth = std::max<int64_t>(k, 1);
  const int64_t outputs = std::clamp<int64_t>(kMostMultiplyAdds / depth, 1, kMostOutputs);
  const int64_t most_rows = std::clamp<int64_t>(kMostElements / depth, 1, outputs);
  const int64_t fewer = std::min({m, n, most_rows, static_cast<int64_t>(std::sqrt(outputs))});
  const int64_t more = std::min({std::max(m, n), most_rows, outputs / std::max<int64_t>(fewer, 1)});
  return m <= n ? Extent{fewer, more} : Extent{more, fewer};
}

Verdict judge_model(const Case& spec, int sm, Expectations& expectations) {
  const Arithmetic arithmetic{tensor_core_of(sm), spec.accumulate};
  const Extent extent = expectations.extent();
  const OwnedMatrix out =
      allocate_matrix(host_backend(), element_of(spec.dtype), extent.rows, extent.columns);
  expectations.write_model(arithmetic, out.view);
  Verdict verdict{.accuracy = quantization_cost(expectations)};
  verdict.accuracy->arithmetic = arithmetic.name();
  verdict.accuracy->checked = out.view.size();
  judge_errors(verdict, expectations, {.result = out.view, .baseline = out.view}, arithmetic, spec.tolerance);
  if (spec.tolerance && spec.tolerance->against == Against::cublaslt) {
    verdict.notes.emplace_back("the tolerance against `cublaslt` needs a GPU, and was not tested");
  }
  return verdict;
}

}  // namespace

Verdict predict_gemm(const Case& whole, const QuantizeProblem& of_x, const QuantizeProblem& of_w, int sm,
                     const RealValues& real) {
  const bool real_w = real.w || real.quantized_w;
  Case spec = whole;
  if (real.x) spec.m = std::min(spec.m, real.x->rows);
  if (!real.x && !real_w) spec.k = std::min(spec.k, kMostK);
  const Extent sampled = sample_extent(spec.m, spec.n, spec.k);
  if (!real.x) spec.m = sampled.rows;
  if (!real_w) spec.n = sampled.columns;

  const HostOperand x = make_operand(spec, Operand::x, of_x, real.x);
  const HostOperand w = real.quantized_w ? HostOperand{.quantized = *real.quantized_w}
                                         : make_operand(spec, Operand::w, of_w, real.w);
  GemmInputs inputs{.x = x.quantized, .w = w.quantized, .wide_x = x.wide};
  if (!real.quantized_w) inputs.wide_w = w.wide;
  const OwnedMatrix bias =
      allocate_matrix(host_backend(), element_of(gemm_problem(spec).bias_type()), 1, spec.n);
  if (spec.bias) {
    generate(host_backend(), data_source(spec, Operand::bias, of_w), bias.view);
    inputs.bias = bias.view;
  }

  GemmSample sample(host_backend(), inputs, Lattice::over(spec.m, sampled.rows),
                    Lattice::over(spec.n, sampled.columns));
  Verdict verdict = judge_model(spec, sm, sample.expectations());
  note_lost_weights(*verdict.accuracy, host_backend(), inputs);
  if (sampled.rows * sampled.columns < whole.m * whole.n) {
    verdict.notes.push_back(
        fmt::format("predicted from a sample of {} x {} outputs", sampled.rows, sampled.columns));
  }
  if (spec.k < whole.k) verdict.notes.push_back(fmt::format("predicted from the first {} of K", spec.k));
  return verdict;
}

Verdict predict_round_trip(const Case& whole, const QuantizeProblem& problem, bool is_result,
                           const std::optional<Matrix>& real) {
  Case spec = whole;
  if (!real && spec.m > 0 && spec.k > 0) {
    // A sample keeps long the direction in which scales are shared.
    const int64_t least_columns =
        spec.granularity == Granularity::column ? kBlockSize : kMostElements / kBlockSize;
    spec.k = std::min(spec.k, std::max(least_columns, kMostElements / spec.m));
    spec.m = std::min(spec.m, kMostElements / spec.k);
  } else if (!real) {
    spec.m = std::min<int64_t>(spec.m, 1);
    spec.k = std::min<int64_t>(spec.k, 1);
  }
  const HostOperand x = make_operand(spec, Operand::x, problem, real);
  Verdict verdict{.accuracy =
                      Accuracy{.arithmetic = std::string(name_of(spec.recipe)), .checked = x.wide.size()}};
  if (const QuantizeClaim claim = quantize_claim(spec, x.problem, is_result); claim.representable) {
    verdict = judge_quantize(host_backend(), x.wide, x.quantized, claim);
    verdict.accuracy->match.reset();
  } else {
    judge_round_trip(verdict, host_backend(), x.quantized, x.wide.type, x.wide, spec.tolerance);
  }
  if (x.wide.size() < whole.m * whole.k) {
    verdict.notes.push_back(fmt::format("predicted from a sample of {} x {} elements", spec.m, spec.k));
  }
  return verdict;
}

}  // namespace fp8bench
