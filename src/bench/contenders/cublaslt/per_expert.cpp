#include "bench/contenders/cublaslt/per_expert.hpp"

#include <map>

#include "bench/contenders/cublaslt/config.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/contenders/cublaslt/scales.hpp"
#include "kernels/routing/catalog.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// One expert's GEMM. Its scales lie at these indices of the restated ones.
struct ExpertCall {
  Product problem;
  int64_t x_scales = 0;
  int64_t w_scales = 0;
};

struct ExpertCalls {
  std::vector<ExpertCall> calls;  // by run
  int64_t scales = 0;
  int64_t extra_rows = 0;
};

std::string restated_name(const GemmStep& step) { return step.x().name + "_scales_by_expert"; }

std::string sources_name(const GemmStep& step) { return restated_name(step) + "_sources"; }

// In a layer x's scales are new at each launch, so a kernel restates them, in the workspace.
bool restates_at_launch(const GemmStep& step) { return step.link().in_layer() && step.problem().is_fp8(); }

int64_t floats_for_scales(const Operand& operand) {
  return ceil_div(bytes_spanned(view_of(operand.scales(), nullptr)), sizeof(float));
}

// An expert's padded rows may reach into the next one's, whose GEMM comes later and overwrites them.
ExpertCalls calls_of(const GemmStep& step) {
  constexpr int64_t kAlignment = 64;
  ExpertCalls found;
  const auto place = [&](int64_t count) {
    return std::exchange(found.scales, found.scales + round_up(count, kAlignment));
  };
  for (const ExpertRun& run : step.kind().runs) {
    const Product problem = restate_for_cublaslt(with_rows(step.problem(), run.rows));
    const int64_t x_scales = place(floats_for_scales(problem.x));
    found.calls.push_back({problem, x_scales, place(floats_for_scales(problem.w))});
    found.extra_rows =
        std::max(found.extra_rows, run.first + problem.m() - step.problem().x.batches * step.problem().m());
  }
  return found;
}

// A tensor scale beside row scales is repeated.
Matrix as_restated(const Matrix& scales, const Scaling& scaling, int64_t rows) {
  return scaling.is_row() && scales.rows != rows ? Matrix{scales.data, scales.type, rows, 1, 0, 0} : scales;
}

// For each of the restated scales, its index among x's own, or -1 if it is none of those.
std::vector<std::int32_t> sources_of_scales(const GemmStep& step, const ExpertCalls& all,
                                            const Tensors& tensors) {
  const GroupedInputs inputs = step.inputs(step.kind().runs, tensors);
  std::vector<std::int32_t> sources(all.scales, -1);
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const ExpertCall& call = all.calls[index];
    const Matrix from =
        as_restated(inputs.x[index].quantized.scales, call.problem.x.scaling, inputs.runs[index].rows);
    const int64_t first = static_cast<const float*>(from.data) - tensors.data<float>(step.x().scale());
    const Strides to = call.problem.x.scale_strides;
    for (int64_t at = 0; at < from.size(); ++at) {
      const int64_t row = at % from.rows, column = at / from.rows;
      sources[call.x_scales + row * to.row + column * to.column] =
          static_cast<std::int32_t>(first + row * from.row_stride + column * from.column_stride);
    }
  }
  return sources;
}

std::vector<GemmBuffers> buffers_of_calls(const GemmStep& step, const ExpertCalls& all,
                                          const Tensors& tensors, const float* scales) {
  const GroupedInputs inputs = step.inputs(step.kind().runs, tensors);
  const Matrix out = tensors[step.link().result];
  std::vector<GemmBuffers> buffers;
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const ExpertRun& run = inputs.runs[index];
    const GemmInputs gemm = inputs.of_run(index);
    buffers.push_back({.x = static_cast<const std::uint8_t*>(gemm.x.values.data),
                       .w = static_cast<const std::uint8_t*>(gemm.w.values.data),
                       .x_scales = scales == nullptr ? nullptr : scales + all.calls[index].x_scales,
                       .w_scales = scales == nullptr ? nullptr : scales + all.calls[index].w_scales,
                       .bias = gemm.bias ? gemm.bias->data : nullptr,
                       .out = const_cast<void*>(rows_of(out, run.first, run.rows).data)});
  }
  return buffers;
}

constexpr const char* kPerExpert = "per-expert";

using BindCalls = std::function<std::vector<Launch>(const std::vector<GemmBuffers>&)>;

float* restated_scales(const GemmStep& step, const Tensors& tensors) {
  return step.problem().is_fp8() ? tensors.data<float>(restated_name(step)) : nullptr;
}

StepOffer offer_of_calls(const GemmStep& step, const ExpertCalls& all, const LaunchOptions& options,
                         const BindCalls& bind_calls) {
  const auto bind = [=, &step](const Tensors& tensors, void* workspace) {
    float* scales =
        restates_at_launch(step) ? static_cast<float*>(workspace) : restated_scales(step, tensors);
    std::vector<Launch> launches = bind_calls(buffers_of_calls(step, all, tensors, scales));
    if (restates_at_launch(step)) {
      launches.insert(launches.begin(), pick_launch({tensors.data<float>(step.x().scale()),
                                                     tensors.data<std::int32_t>(sources_name(step)),
                                                     restated_scales(step, tensors), scales, all.scales},
                                                    options));
    }
    return [launches](CUstream_st* stream) {
      for (const Launch& launch : launches) launch(stream);
    };
  };
  StepOffer offer{.workspace_bytes = restates_at_launch(step) ? all.scales * sizeof(float) : 0, .bind = bind};
  if (step.link().in_layer() && !step.problem().is_fp8()) offer.notes.emplace_back(kOnlyGemms);
  return offer;
}

std::vector<CublasLtCall> examples_of(const GemmStep& step, const ExpertCalls& all, const Tensors& tensors) {
  const std::vector<GemmBuffers> buffers =
      buffers_of_calls(step, all, tensors, restated_scales(step, tensors));
  std::vector<CublasLtCall> calls(buffers.size());
  for (std::size_t index = 0; index < calls.size(); ++index)
    calls[index] = {all.calls[index].problem, buffers[index]};
  return calls;
}

// None where the library has no grouped GEMM for this problem. Groups run at once, so their rows are not
// padded.
std::vector<StepOffer> grouped_candidates(const GemmStep& step, const ExpertCalls& all,
                                          const OfferRequest& request, CublasLt& library) {
  std::vector<CublasLtCall> calls = examples_of(step, all, request.tensors);
  for (std::size_t index = 0; index < calls.size(); ++index)
    calls[index].problem.x.rows = calls[index].problem.out.rows = step.kind().runs[index].rows;
  const std::shared_ptr<const CublasLtGemm> gemm = library.offer(calls).gemm;
  std::vector<StepOffer> offers;
  for (const CublasLtConfig& config : gemm ? gemm->suggested() : std::vector<CublasLtConfig>()) {
    StepOffer& offer = offers.emplace_back(offer_of_calls(
        step, all, request.options,
        [=](const std::vector<GemmBuffers>& buffers) { return std::vector{gemm->bind(config, buffers)}; }));
    offer.variant = "grouped_" + config_name(config);
    offer.notes.emplace_back(
        "cuBLASLt's grouped GEMM, whose sizes and pointers are set up in advance, untimed");
  }
  return offers;
}

StepOffer one_by_one(const GemmStep& step, const ExpertCalls& all, const OfferRequest& request,
                     CublasLt& library) {
  std::map<int64_t, std::shared_ptr<const CublasLtGemm>> gemms;  // by M
  for (const CublasLtCall& call : examples_of(step, all, request.tensors)) {
    if (gemms.contains(call.problem.m())) continue;
    const CublasLtOffer found = library.offer({call});
    if (!found.gemm) return {.refusal = found.refusal};
    gemms[call.problem.m()] = found.gemm;
  }
  StepOffer offer = offer_of_calls(step, all, request.options, [=](const std::vector<GemmBuffers>& buffers) {
    std::vector<Launch> launches;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const CublasLtGemm& gemm = *gemms.at(all.calls[index].problem.m());
      launches.push_back(gemm.bind(gemm.suggested().front(), {buffers[index]}));
    }
    return launches;
  });
  offer.variant = kPerExpert;
  offer.notes.insert(
      offer.notes.begin(),
      "a weak baseline: cuBLASLt's heuristic once for each expert, with the counts known on the host");
  offer.extra_rows = all.extra_rows;
  return offer;
}

}  // namespace

void make_room_for_experts(const GemmStep& step, Pipeline& pipeline) {
  const ExpertCalls all = calls_of(step);
  // As much as any routing could need, since tensors keep their places when it changes.
  pipeline.tensor(step.x().name).spare_rows = pipeline.tensor(step.link().result).spare_rows = 3;
  if (pipeline.has(restated_name(step))) return;
  const auto fill = [step, all](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const GroupedInputs inputs = step.inputs(step.kind().runs, tensors);
    float* scales = tensors.data<float>(restated_name(step));
    for (std::size_t index = 0; index < all.calls.size(); ++index) {
      const auto& [problem, x_scales, w_scales] = all.calls[index];
      const GemmInputs gemm = inputs.of_run(index);
      if (!step.link().in_layer()) restate_scales(backend, gemm.x, problem.x, scales + x_scales);
      restate_scales(backend, gemm.w, problem.w, scales + w_scales);
    }
  };
  const auto shape = [&](Element type) { return operand_of(type, 1, std::max<int64_t>(all.scales, 1)); };
  pipeline.tensors.push_back(
      {.name = restated_name(step), .operand = shape(Element::fp32), .zero_padded = true, .fill = fill});
  if (!step.link().in_layer()) return;
  const auto fill_sources = [step, all](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const std::vector<std::int32_t> sources = sources_of_scales(step, all, tensors);
    backend.copy(tensors.data(sources_name(step)), sources.data(), sources.size() * sizeof sources[0]);
  };
  pipeline.tensors.push_back(
      {.name = sources_name(step), .operand = shape(Element::int32), .fill = fill_sources});
}

StepOffer experts_offer(const GemmStep& step, const OfferRequest& request, CublasLt& library) {
  const ExpertCalls all = calls_of(step);
  if (all.calls.empty()) return {.refusal = "cuBLASLt takes no empty problem"};
  // Some releases' grouped GEMMs are wrong, so it counts only once it has been checked.
  if (request.pinned != kPerExpert && request.effort != Effort::none && all.calls.size() > 1) {
    std::vector<StepOffer> grouped = grouped_candidates(step, all, request, library);
    if (request.effort >= Effort::time && grouped.size() > 1) grouped = request.tuner.ranked(grouped);
    for (const StepOffer& offer : grouped) {
      if (request.tuner.is_right(offer)) return offer;
    }
  }
  return one_by_one(step, all, request, library);
}

}  // namespace fp8bench
