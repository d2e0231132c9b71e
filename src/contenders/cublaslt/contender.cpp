#include "contenders/cublaslt/contender.hpp"

#include <fmt/format.h>

#include "contenders/cublaslt/choice.hpp"
#include "contenders/cublaslt/per_expert.hpp"
#include "contenders/cublaslt/rules.hpp"
#include "ops/gemm/gemm.hpp"
#include "reference/operands.hpp"

namespace fp8bench {
namespace {

// The operand whose tensor scale has to be repeated, if any.
const Fp8Operand* repeated_operand(const GemmStep& gemm) {
  if (gemm.wide_operands() || !mixes_scales(gemm.problem())) return nullptr;
  return gemm.problem().x_granularity == Granularity::tensor ? &gemm.x() : &gemm.w();
}

std::string repeated_name(const Fp8Operand& operand) { return operand.scale() + "_repeated"; }

void make_room(const GemmStep& gemm, Pipeline& pipeline) {
  pipeline.tensor(gemm.x().name).spare_rows = pipeline.tensor(gemm.facts().writes.front()).spare_rows =
      restate_for_cublaslt(gemm.problem()).m - gemm.problem().m;
  const Fp8Operand* operand = repeated_operand(gemm);
  if (operand == nullptr || pipeline.has(repeated_name(*operand))) return;
  const int64_t rows = operand->problem.rows;
  const auto fill = [rows, from = operand->scale(), to = repeated_name(*operand)](
                        Backend& backend, const Tensors& tensors, auto&) {
    convert(backend, {tensors[from].data, Element::fp32, 1, rows, 0, 0}, tensors[to]);
  };
  pipeline.tensors.push_back({.name = repeated_name(*operand),
                              .shape = dense_matrix(nullptr, Element::fp32, 1, rows),
                              .fill = fill});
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
    const auto join_as = [&]<class Product>(const Product* product,
                                            void (*prepare)(const Product&, Pipeline&)) {
      if (product == nullptr) return;
      if (role != Row::Role::unquantized) return prepare(*product, pipeline);
      unquantized.push_back(std::make_shared<Product>(product->unquantized(pipeline)));
    };
    join_as(dynamic_cast<const GemmStep*>(step.get()), make_room);
    join_as(dynamic_cast<const GroupedStep*>(step.get()), make_room_for_experts);
  }
  return role == Row::Role::unquantized ? unquantized : pipeline.steps;
}

bool CublasLtContender::takes(const Step& step) const {
  return dynamic_cast<const GemmStep*>(&step) != nullptr ||
         dynamic_cast<const GroupedStep*>(&step) != nullptr;
}

std::string CublasLtContender::stand_in_note(const StepFacts& step) const {
  return fmt::format("the time is of fp8bench's {} followed by cuBLASLt", step.kernel);
}

StepOffer CublasLtContender::offer(const OfferRequest& request) const {
  if (role == Row::Role::repeat)
    return request.baseline != nullptr ? *request.baseline
                                       : StepOffer{.refusal = "cuBLASLt has no right result to repeat"};
  if (const auto* grouped = dynamic_cast<const GroupedStep*>(&request.step))
    return per_expert_offer(*grouped, request.tensors, request.options, *library_);
  const auto& gemm = dynamic_cast<const GemmStep&>(request.step);
  const std::optional<WideType> wide = gemm.wide_operands();
  const GemmProblem problem = wide ? gemm.problem() : restate_for_cublaslt(gemm.problem());
  const bool in_layer = gemm.facts().as_case.has_value();
  if (in_layer && repeated_operand(gemm) == &gemm.x() && !gemm.x().problem.static_scale)
    return {.refusal = "beside row scales, cuBLASLt takes no tensor scale that a kernel has just written"};
  const CublasLtOffer found = library_->offer(problem, buffers_for_cublaslt(gemm, request.tensors), wide);
  if (!found.gemm) return {.refusal = found.refusal};

  StepOffer common{.extra_rows = problem.m - gemm.problem().m};
  if (wide == WideType::fp16) common.notes.emplace_back("the operands are fp16, like the output");
  if (wide && in_layer) common.notes.emplace_back(kOnlyGemms);
  if (common.extra_rows > 0)
    common.notes.push_back(fmt::format("M is padded to {}, as cuBLASLt needs", problem.m));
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
  return choose_config({*found.gemm, offer_of, winners, problem_key(problem, wide)}, request);
}

}  // namespace fp8bench
