#include "bench/contenders/cublaslt/contender.hpp"

#include <fmt/format.h>

#include "bench/contenders/cublaslt/choice.hpp"
#include "bench/contenders/cublaslt/per_expert.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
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

void make_room(const GemmStep& gemm, Pipeline& pipeline) {
  pipeline.tensor(gemm.x().name).spare_rows = pipeline.tensor(gemm.link().result).spare_rows =
      restate_for_cublaslt(gemm.problem()).m() - gemm.problem().m();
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

GemmBuffers buffers_for_cublaslt(const GemmStep& gemm, const Tensors& tensors) {
  GemmBuffers buffers = gemm.buffers(tensors);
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
  if (!gemm.kind().counts.empty()) return per_expert_offer(gemm, request.tensors, request.options, *library_);
  const Product problem = restate_for_cublaslt(gemm.problem());
  const bool in_layer = gemm.link().in_layer();
  if (in_layer && repeated_operand(gemm) == &gemm.x() && !gemm.x().problem.static_scale)
    return {.refusal = "beside row scales, cuBLASLt takes no tensor scale that a kernel has just written"};
  const CublasLtOffer found = library_->offer(problem, buffers_for_cublaslt(gemm, request.tensors));
  if (!found.gemm) return {.refusal = found.refusal};

  StepOffer common{.extra_rows = problem.m() - gemm.problem().m()};
  if (problem.x.type == Element::fp16) common.notes.emplace_back("the operands are fp16, like the output");
  if (!problem.is_fp8() && in_layer) common.notes.emplace_back(kOnlyGemms);
  if (common.extra_rows > 0)
    common.notes.push_back(fmt::format("M is padded to {}, as cuBLASLt needs", problem.m()));
  if (repeated_operand(gemm) != nullptr)
    common.notes.emplace_back("the tensor scale is repeated for every row, untimed");
  const auto offer_of = [&](const CublasLtConfig& config) {
    StepOffer offer = common;
    offer.variant = config_name(config);
    offer.bind = [&gemm, config, library = found.gemm](const Tensors& tensors, void* /*workspace*/) {
      return library->bind(config, buffers_for_cublaslt(gemm, tensors));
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
