#include "contenders/cublaslt/per_expert.hpp"

#include <map>

#include "contenders/cublaslt/rules.hpp"
#include "reference/operands.hpp"
#include "reference/slices.hpp"

namespace fp8bench {
namespace {

// One expert's GEMM. Its scales lie at these indices of the restated ones.
struct ExpertCall {
  GemmProblem problem;
  int64_t x_scales = 0;
  int64_t w_scales = 0;
};

struct ExpertCalls {
  std::vector<ExpertCall> calls;  // by run
  int64_t scales = 0;
  int64_t extra_rows = 0;
};

std::string restated_name(const GroupedStep& step) { return step.x_name() + "_scales_by_expert"; }

// An expert's padded rows may reach into the next one's, whose GEMM comes later and overwrites them.
ExpertCalls calls_of(const GroupedStep& step) {
  constexpr int64_t kAlignment = 64;
  ExpertCalls found;
  const auto place = [&](int64_t count) {
    return std::exchange(found.scales, found.scales + round_up(count, kAlignment));
  };
  for (const ExpertRun& run : step.planned_runs()) {
    GemmProblem problem = step.problem().gemm;
    problem.m = run.rows;
    if (!step.wide_operands()) problem = restate_for_cublaslt(problem);
    const bool blocks = problem.block_scaled();
    const int64_t x_scales = place(blocks ? problem.m * problem.k_blocks() : problem.m);
    found.calls.push_back(
        {problem, x_scales,
         place(blocks ? ceil_div(problem.n, kBlockSize) * problem.w_scale_strides().row : problem.n)});
    found.extra_rows = std::max(found.extra_rows, run.first + problem.m - step.problem().gemm.m);
  }
  return found;
}

// A tensor scale beside row scales is repeated.
void restate_scales(Backend& backend, Matrix from, Granularity granularity, int64_t rows,
                    ScaleStrides strides, float* to) {
  if (granularity == Granularity::row && from.rows != rows) from = {from.data, from.type, rows, 1, 0, 0};
  convert(backend, from, {to, Element::fp32, from.rows, from.columns, strides.row, strides.column});
}

std::vector<GemmBuffers> buffers_of_calls(const GroupedStep& step, const ExpertCalls& all,
                                          const Tensors& tensors) {
  const GroupedInputs inputs = step.inputs(step.planned_runs(), tensors);
  const float* scales = step.wide_operands() ? nullptr : tensors.data<float>(restated_name(step));
  const Matrix out = tensors[step.facts().writes.front()];
  std::vector<GemmBuffers> buffers;
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const ExpertRun& run = inputs.runs[index];
    const GemmInputs gemm = inputs.of_run(index);
    buffers.push_back({.x = static_cast<const std::uint8_t*>(gemm.x.values.data),
                       .w = static_cast<const std::uint8_t*>(gemm.w.values.data),
                       .x_scales = scales == nullptr ? nullptr : scales + all.calls[index].x_scales,
                       .w_scales = scales == nullptr ? nullptr : scales + all.calls[index].w_scales,
                       .out = const_cast<void*>(rows_of(out, run.first, run.rows).data)});
  }
  return buffers;
}

}  // namespace

void make_room_for_experts(const GroupedStep& step, Pipeline& pipeline) {
  const ExpertCalls all = calls_of(step);
  // As much as any routing could need, since tensors keep their places when it changes.
  pipeline.tensor(step.x_name()).spare_rows = pipeline.tensor(step.facts().writes.front()).spare_rows = 3;
  if (pipeline.has(restated_name(step))) return;
  const auto fill = [step, all](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const GroupedInputs inputs = step.inputs(step.planned_runs(), tensors);
    float* scales = tensors.data<float>(restated_name(step));
    for (std::size_t index = 0; index < all.calls.size(); ++index) {
      const auto& [problem, x_scales, w_scales] = all.calls[index];
      const GemmInputs gemm = inputs.of_run(index);
      restate_scales(backend, gemm.x.scales, problem.x_granularity, gemm.x.values.rows,
                     problem.x_scale_strides(), scales + x_scales);
      restate_scales(backend, gemm.w.scales, problem.w_granularity, problem.n, problem.w_scale_strides(),
                     scales + w_scales);
    }
  };
  pipeline.tensors.push_back(
      {.name = restated_name(step),
       .shape = dense_matrix(nullptr, Element::fp32, 1, std::max<int64_t>(all.scales, 1)),
       .zero_padded = true,
       .fill = fill});
}

StepOffer per_expert_offer(const GroupedStep& step, const Tensors& example, CublasLt& library) {
  const ExpertCalls all = calls_of(step);
  if (all.calls.empty()) return {.refusal = "cuBLASLt takes no empty problem"};
  const std::vector<GemmBuffers> examples = buffers_of_calls(step, all, example);
  std::map<int64_t, std::shared_ptr<const CublasLtGemm>> gemms;  // by M
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const GemmProblem& problem = all.calls[index].problem;
    if (gemms.contains(problem.m)) continue;
    const CublasLtOffer found = library.offer(problem, examples[index], step.wide_operands());
    if (!found.gemm) return {.refusal = found.refusal};
    gemms[problem.m] = found.gemm;
  }
  const auto bind = [&step, all, gemms](const Tensors& tensors, void* /*workspace*/) {
    const std::vector<GemmBuffers> buffers = buffers_of_calls(step, all, tensors);
    std::vector<Launch> launches;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const CublasLtGemm& gemm = *gemms.at(all.calls[index].problem.m);
      launches.push_back(gemm.bind(gemm.suggested().front(), buffers[index]));
    }
    return [launches](CUstream_st* stream) {
      for (const Launch& launch : launches) launch(stream);
    };
  };
  return {
      .variant = "per-expert",
      .notes =
          {"a weak baseline: cuBLASLt's heuristic once for each expert, with the counts known on the host"},
      .extra_rows = all.extra_rows,
      .bind = bind};
}

}  // namespace fp8bench
