// The x of a grouped GEMM that stands alone: the experts' rows, with NaN in the padding between them.
#include <limits>

#include "base/core/routing.hpp"
#include "numerics/model/slices.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench {
namespace {

void fill_expert_rows(Backend& backend, const Case& spec, const Fp8Operand& x,
                      const std::vector<ExpertRun>& runs, const Tensors& tensors) {
  const std::shared_ptr<const float> nan = put(backend, std::vector{std::numeric_limits<float>::quiet_NaN()});
  const auto spoil = [&](const Matrix& matrix) {
    convert(backend, {nan.get(), Element::fp32, matrix.rows, matrix.columns, 0, 0}, matrix);
  };
  const Matrix values = tensors[x.name];
  if (x.problem.fp8.scaling.is_tensor()) {
    // The rows share their scale, so they are quantized together.
    fill_part(backend, spec, x, 0, x.all_batches(tensors));
    int64_t end = 0;
    for (const ExpertRun& run : runs) {
      spoil(rows_of(values, end, run.first - end));
      end = run.first + run.rows;
    }
    return spoil(rows_of(values, end, values.rows - end));
  }
  spoil(values);
  for (int64_t batch = 0; batch < x.problem.fp8.batches; ++batch) spoil(x.scaled(tensors, batch).scales);
  const int64_t rows = x.problem.fp8.rows;
  for (const ExpertRun& run : runs)
    fill_part(backend, spec, x, run.expert,
              x.batch(tensors, run.first / rows).rows(run.first % rows, run.rows));
}

}  // namespace

Fp8Operand add_expert_rows(Pipeline& pipeline, const Case& spec) {
  const ExpertLayout layout = spec.mixture.layout;
  const int experts = spec.mixture.local_experts();
  const std::vector<int64_t> counts = expert_counts(spec);
  const int64_t rows = spec.mixture.rows_of_x.value_or(rows_with_padding(layout, counts));
  std::vector<std::int32_t> values = encode_counts(layout, counts);
  if (layout == ExpertLayout::aligned) values.resize(rows, kNoExpert);
  const bool masked = layout == ExpertLayout::masked;

  Case of_x = spec;
  of_x.m = masked ? rows / experts : rows;
  Fp8Operand x{"x", x_problem(of_x)};
  if (masked) x = batched(x, experts);
  const bool has_one_scale = x.problem.fp8.scaling.is_tensor();
  if (has_one_scale) x.problem.fp8.scale_strides.batch = 0;
  add_operand(pipeline, spec, x, Use::input);
  TensorSpec& scales = pipeline.tensor(x.scale());
  if (has_one_scale) {
    scales.operand.batches = 1;
    scales.rank = 2;
  }
  scales.fill = [spec, x, runs = decode_counts(layout, values, experts, rows)](
                    Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    fill_expert_rows(backend, spec, x, runs, tensors);
  };
  const auto fill_counts = [values, name = counts_name(layout)](Backend& backend, const Tensors& tensors,
                                                                auto& /*notes*/) {
    if (!values.empty()) backend.copy(tensors.data(name), values.data(), values.size() * sizeof values[0]);
  };
  pipeline.tensors.push_back({.name = counts_name(layout),
                              .operand = operand_of(Element::int32, 1, std::ssize(values)),
                              .rank = 1,
                              .fill = fill_counts});
  return x;
}

}  // namespace fp8bench
