// Picks the kernels that a plan names, and enqueues them.
#include "kernels/quantize/one_pass.cuh"
#include "kernels/quantize/two_pass.cuh"

namespace fp8bench {
namespace quantizer {
namespace {

Launch one_pass(void (*kernel)(Arguments, ScaleRule), const Arguments& arguments,
                const LaunchOptions& options) {
  const Grid grid = grid_of(arguments.plan.tiling, options);
  const ScaleRule rule(arguments.plan.problem);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments, rule); };
}

Launch two_passes(void (*measure)(Arguments, AmaxTable), void (*convert)(Arguments, AmaxTable, ScaleRule),
                  const Arguments& arguments, void* workspace, const LaunchOptions& options) {
  const Plan& plan = arguments.plan;
  Arguments measuring = arguments;
  measuring.plan.streaming = false;  // the second pass needs these lines
  measuring.plan.tiling.tiles_down = ceil_div(plan.tiling.tiles_down, plan.rounds);
  const Grid first = grid_of(measuring.plan.tiling, options);
  const Grid second = grid_of(plan.tiling, options);
  const AmaxTable table(workspace, plan.scales.shape.rows * plan.scales.shape.columns);
  const ScaleRule rule(plan.problem);
  return [=](cudaStream_t stream) {
    enqueue(measure, first, stream, measuring, table);
    enqueue(convert, second, stream, arguments, table, rule);
  };
}

template <WideType kWide>
Launch launch(const Plan& plan, const QuantizeBuffers& buffers, const LaunchOptions& options) {
  const Arguments arguments(plan, buffers);
  switch (plan.method) {
    case Method::given_scale: return one_pass(quantize_by_given_scale<kWide>, arguments, options);
    case Method::held: return one_pass(quantize_held<kWide>, arguments, options);
    case Method::groups: return one_pass(quantize_groups<kWide>, arguments, options);
    case Method::two_pass:
      return two_passes(measure_tiles<kWide>, quantize_tiles<kWide>, arguments, buffers.workspace, options);
    default:
      return two_passes(measure_columns<kWide>, quantize_columns<kWide>, arguments, buffers.workspace,
                        options);
  }
}

}  // namespace
}  // namespace quantizer

Launch quantize_launch(const QuantizeVariant& variant, const QuantizeProblem& problem,
                       const QuantizeBuffers& buffers, const LaunchOptions& options) {
  const quantizer::Plan plan = quantizer::plan_quantize(variant.name, problem, options.device);
  if (plan.tiling.tiles() == 0) return [](cudaStream_t) {};
  switch (problem.wide) {
    case WideType::bf16: return quantizer::launch<WideType::bf16>(plan, buffers, options);
    case WideType::fp16: return quantizer::launch<WideType::fp16>(plan, buffers, options);
    default: return quantizer::launch<WideType::fp32>(plan, buffers, options);
  }
}

}  // namespace fp8bench
