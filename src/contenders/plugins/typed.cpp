// Version 1 of the C interface, which has structs for a GEMM and for a quantizer.
#include <algorithm>

#include "contenders/plugins/c_interface.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

template <class Ours, class Theirs, std::size_t kCount>
Theirs in_c(Ours value, const std::pair<Ours, Theirs> (&pairs)[kCount]) {
  return std::find_if(pairs, pairs + kCount, [&](const auto& pair) { return pair.first == value; })->second;
}

constexpr std::pair<WideType, fp8bench_wide_type> kCTypes[] = {
    {WideType::bf16, FP8BENCH_BF16}, {WideType::fp16, FP8BENCH_FP16}, {WideType::fp32, FP8BENCH_FP32}};
constexpr std::pair<Fp8Format, fp8bench_format> kCFormats[] = {{Fp8Format::e4m3, FP8BENCH_E4M3},
                                                               {Fp8Format::e5m2, FP8BENCH_E5M2},
                                                               {Fp8Format::e4m3fnuz, FP8BENCH_E4M3FNUZ}};
constexpr std::pair<Granularity, fp8bench_granularity> kCGranularities[] = {
    {Granularity::tensor, FP8BENCH_PER_TENSOR},
    {Granularity::row, FP8BENCH_PER_ROW},
    {Granularity::column, FP8BENCH_PER_COLUMN},
    {Granularity::group, FP8BENCH_PER_GROUP},
    {Granularity::block, FP8BENCH_PER_BLOCK}};
constexpr std::pair<Recipe, fp8bench_recipe> kCRecipes[] = {
    {Recipe::standard, FP8BENCH_RECIPE_DEFAULT},  {Recipe::tensorrt_llm, FP8BENCH_RECIPE_TENSORRT_LLM},
    {Recipe::sglang, FP8BENCH_RECIPE_SGLANG},     {Recipe::vllm, FP8BENCH_RECIPE_VLLM},
    {Recipe::lmdeploy, FP8BENCH_RECIPE_LMDEPLOY}, {Recipe::deepgemm, FP8BENCH_RECIPE_DEEPGEMM}};

fp8bench_layout layout_of(const QuantizeProblem& operand) {
  const ScaleShape cover = scale_cover(operand.granularity, operand.group_size);
  return {.format = in_c(operand.format, kCFormats),
          .granularity = in_c(operand.granularity, kCGranularities),
          .stride = operand.fp8_stride,
          .scale_height = cover.rows == kCoversAll ? std::max<int64_t>(operand.rows, 1) : cover.rows,
          .scale_width = cover.columns == kCoversAll ? std::max<int64_t>(operand.columns, 1) : cover.columns,
          .scale_row_stride = operand.scale_strides.row,
          .scale_column_stride = operand.scale_strides.column};
}

fp8bench_gemm to_c(const GemmStep& step) {
  const GemmProblem& gemm = step.problem();
  return {.m = gemm.m,
          .n = gemm.n,
          .k = gemm.k,
          .x = layout_of(step.x().problem),
          .w = layout_of(step.w().problem),
          .out_type = in_c(gemm.out_type, kCTypes),
          .out_stride = gemm.out_stride,
          .has_bias = gemm.bias,
          .bias_type = in_c(gemm.bias_type(), kCTypes),
          .fast_accumulate = gemm.accumulate == Accumulate::fast,
          .batch_invariant = gemm.batch_invariant,
          .aligned = gemm.aligned};
}

fp8bench_quantize to_c(const QuantizeStep& step) {
  const QuantizeProblem& problem = step.x().problem;
  return {.rows = problem.rows,
          .columns = problem.columns,
          .input_type = in_c(problem.wide, kCTypes),
          .input_stride = problem.wide_stride,
          .output = layout_of(problem),
          .scale_type = in_c(problem.scale_type, kCTypes),
          .recipe = in_c(problem.recipe, kCRecipes),
          .power_of_two_scales = problem.scale_format == ScaleFormat::ue8m0,
          .static_scale = problem.static_scale,
          .aligned = problem.aligned};
}

fp8bench_gemm_buffers to_c(const GemmStep& step, const Tensors& tensors, void* workspace) {
  const GemmBuffers buffers = step.buffers(tensors);
  return {buffers.x, buffers.w, buffers.x_scales, buffers.w_scales, buffers.bias, buffers.out, workspace};
}

fp8bench_quantize_buffers to_c(const QuantizeStep& step, const Tensors& tensors, void* workspace) {
  const QuantizeBuffers buffers = step.x().buffers(tensors);
  return {buffers.wide, buffers.fp8, buffers.scales, workspace};
}

template <class SomeStep, class OfferFunction, class LaunchFunction>
StepOffer ask_typed(const SomeStep& step, const fp8bench_device& device, OfferFunction ask,
                    LaunchFunction launch) {
  const auto problem = to_c(step);
  fp8bench_offer offer{};
  ask(&problem, &device, &offer);
  return offer_from_c(offer, [=, &step](const Tensors& tensors, void* workspace) -> Launch {
    return [=, pointers = to_c(step, tensors, workspace)](CUstream_st* stream) {
      require_launched(launch(&problem, &device, &pointers, stream));
    };
  });
}

}  // namespace

StepOffer typed_offer(const fp8bench_plugin& plugin, const OfferRequest& request) {
  const fp8bench_device device = device_in_c(request.options);
  if (const auto* gemm = dynamic_cast<const GemmStep*>(&request.step))
    return ask_typed(*gemm, device, plugin.offer_gemm, plugin.launch_gemm);
  return ask_typed(dynamic_cast<const QuantizeStep&>(request.step), device, plugin.offer_quantize,
                   plugin.launch_quantize);
}

}  // namespace fp8bench
