#include "bench/contenders/cublaslt/contender.hpp"

#include <fmt/format.h>

#include "bench/contenders/cublaslt/choice.hpp"
#include "bench/contenders/cublaslt/per_expert.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/contenders/cublaslt/scales.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/backend/operands.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {
namespace {

// The operand whose tensor scale has to be repeated, if any.
const Fp8Operand* repeated_operand(const GemmStep& gemm) {
  if (!mixes_scales(gemm.problem())) return nullptr;
  return gemm.problem().x.scaling.is_tensor() ? &gemm.x() : &gemm.w();
}

std::string repeated_name(const Fp8Operand& operand) { return operand.scale() + "_repeated"; }

std::string tiled_name(const Fp8Operand& operand) { return operand.scale() + "_tiled"; }

// Whether its scales can be given as MXFP8's. Those of a checkpoint's blocks need not be powers of two.
bool can_be_mx(const GemmStep& gemm) {
  const Product& problem = gemm.problem();
  return problem.is_mx() || (problem.block_scaled() && gemm.x().problem.scale_format == ScaleFormat::ue8m0 &&
                             !gemm.spec().weights);
}

void add_tiled_scales(const Fp8Operand& operand, const Operand& tiled, Pipeline& pipeline) {
  if (operand.problem.fp8.has_tiled_scales() || pipeline.has(tiled_name(operand))) return;
  const auto fill = [=](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    for (int64_t batch = 0; batch < tiled.batches; ++batch)
      restate_scales(backend, operand.scaled(tensors, batch), tiled, tensors.data(tiled_name(operand)),
                     batch);
  };
  pipeline.tensors.push_back({.name = tiled_name(operand),
                              .operand = tiled.scales(),
                              .rank = operand.rank,
                              .zero_padded = true,
                              .fill = fill});
}

constexpr const char* kOutFactor = "out_factor";

void add_out_factor(Pipeline& pipeline) {
  const auto fill = [](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const float factor = 1 / only_value(backend, tensors["out_scale"]);
    backend.copy(tensors.data(kOutFactor), &factor, sizeof factor);
  };
  pipeline.tensors.push_back({.name = kOutFactor, .operand = operand_of(Element::fp32, 1, 1), .fill = fill});
}

void make_room(const GemmStep& gemm, Pipeline& pipeline) {
  if (can_be_mx(gemm)) {
    const Product tiled = as_tiled_mx(gemm.problem());
    add_tiled_scales(gemm.w(), tiled.w, pipeline);
    if (!gemm.link().in_layer()) add_tiled_scales(gemm.x(), tiled.x, pipeline);
  }
  pipeline.tensor(gemm.x().name).spare_rows = pipeline.tensor(gemm.link().result).spare_rows =
      restate_for_cublaslt(gemm.problem()).m() - gemm.problem().m();
  if (gemm.problem().adds) pipeline.tensor("c").spare_rows = pipeline.tensor(gemm.x().name).spare_rows;
  if (gemm.problem().has_fp8_output() && !pipeline.has(kOutFactor)) add_out_factor(pipeline);
  const Fp8Operand* operand = repeated_operand(gemm);
  if (operand == nullptr || pipeline.has(repeated_name(*operand))) return;
  const int64_t rows = operand->problem.fp8.batches * operand->problem.fp8.rows;
  const auto fill = [rows, from = operand->scale(), to = repeated_name(*operand)](
                        Backend& backend, const Tensors& tensors, auto&) {
    convert(backend, {tensors[from].data, Element::fp32, 1, rows, 0, 0}, tensors[to]);
  };
  pipeline.tensors.push_back(
      {.name = repeated_name(*operand), .operand = operand_of(Element::fp32, 1, rows), .fill = fill});
}

GemmBuffers buffers_for_cublaslt(const GemmStep& gemm, const Tensors& tensors, bool as_mx) {
  GemmBuffers buffers = gemm.buffers(tensors);
  buffers.out_scale = tensors.data<float>(kOutFactor);
  if (as_mx && tensors.has(tiled_name(gemm.x())))
    buffers.x_scales = tensors.data<float>(tiled_name(gemm.x()));
  if (as_mx && tensors.has(tiled_name(gemm.w())))
    buffers.w_scales = tensors.data<float>(tiled_name(gemm.w()));
  if (const Fp8Operand* operand = repeated_operand(gemm))
    (operand == &gemm.x() ? buffers.x_scales : buffers.w_scales) =
        tensors.data<float>(repeated_name(*operand));
  return buffers;
}

}  // namespace

Steps CublasLtContender::join(Pipeline& pipeline) const {
  Steps unquantized;
  for (const std::shared_ptr<const Step>& step : pipeline.steps) {
    const GemmStep* gemm = step->product();
    if (gemm == nullptr) continue;
    if (role == Row::Role::unquantized) {
      unquantized.push_back(std::make_shared<GemmStep>(gemm->unquantized(pipeline)));
    } else {
      (gemm->kind().counts.empty() ? make_room : make_room_for_experts)(*gemm, pipeline);
    }
  }
  return role == Row::Role::unquantized ? unquantized : pipeline.steps;
}

bool CublasLtContender::takes(const Step& step) const { return step.product() != nullptr; }

std::string CublasLtContender::stand_in_note(const StepFacts& step) const {
  return fmt::format("the time is of fp8bench's {} followed by cuBLASLt", step.kernel);
}

StepOffer CublasLtContender::offer(const OfferRequest& request) const {
  if (role == Row::Role::repeat)
    return request.baseline != nullptr ? *request.baseline
                                       : StepOffer{.refusal = "cuBLASLt has no right result to repeat"};
  const GemmStep& gemm = *request.step.product();
  if (!gemm.kind().counts.empty()) return experts_offer(gemm, request, *library_);
  // From Blackwell on, cuBLASLt has MXFP8 in place of blocks.
  const bool as_mx = gemm.problem().is_mx() || (can_be_mx(gemm) && request.options.device.sm >= 100);
  const Product problem = restate_for_cublaslt(as_mx ? as_tiled_mx(gemm.problem()) : gemm.problem());
  const bool in_layer = gemm.link().in_layer();
  const bool retiles_x = as_mx && !gemm.problem().x.has_tiled_scales();
  if (in_layer && retiles_x)
    return {.refusal = "in a layer, cuBLASLt needs granularity mx with scale_layout tiled"};
  if (in_layer && repeated_operand(gemm) == &gemm.x() && !gemm.x().problem.static_scale)
    return {.refusal = "beside row scales, cuBLASLt takes no tensor scale that a kernel has just written"};
  const CublasLtOffer found =
      library_->offer({{problem, buffers_for_cublaslt(gemm, request.tensors, as_mx)}});
  if (!found.gemm) return {.refusal = found.refusal};

  StepOffer common{.extra_rows = problem.m() - gemm.problem().m()};
  if (problem.x.type == Element::fp16) common.notes.emplace_back("the operands are fp16, like the output");
  if (!problem.is_fp8() && in_layer) common.notes.emplace_back(kOnlyGemms);
  if (common.extra_rows > 0)
    common.notes.push_back(fmt::format("M is padded to {}, as cuBLASLt needs", problem.m()));
  if (retiles_x) common.notes.emplace_back("the scales are restated as MXFP8's tiles, untimed");
  if (repeated_operand(gemm) != nullptr)
    common.notes.emplace_back("the tensor scale is repeated for every row, untimed");
  const auto offer_of = [&](const CublasLtConfig& config) {
    StepOffer offer = common;
    offer.variant = config_name(config);
    offer.bind = [&gemm, config, as_mx, library = found.gemm](const Tensors& tensors, void* /*workspace*/) {
      return library->bind(config, {buffers_for_cublaslt(gemm, tensors, as_mx)});
    };
    return offer;
  };
  if (role == Row::Role::untuned || request.effort == Effort::none)
    return offer_of(found.gemm->suggested().front());
  const DeviceInfo& device = request.gpu.info;
  const Winners winners(user_cache_folder(), fmt::format("{}_{}-SMs_{}_{}", device.name, device.sm_count,
                                                         cublaslt_version(), name_of(request.method.cache)));
  return choose_config({*found.gemm, offer_of, winners, problem_key(problem)}, request);
}

}  // namespace fp8bench
