// Picks the kernels that a plan names, and enqueues them.
#include "kernels/quantize/columns.cuh"
#include "kernels/quantize/one_pass.cuh"
#include "kernels/quantize/resident.cuh"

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
  const Grid second = overlapping(grid_of(plan.tiling, options), options);
  const AmaxTable table(workspace, plan.scales.shape.rows * plan.scales.shape.columns);
  const ScaleRule rule(plan.problem);
  return [=](cudaStream_t stream) {
    enqueue(measure, first, stream, measuring, table);
    enqueue(convert, second, stream, arguments, table, rule);
  };
}

template <WideType kWide>
Launch by_given_scale(const Arguments& arguments, const AmaxRecord& record, const LaunchOptions& options) {
  const Grid grid = grid_of(arguments.plan.tiling, options);
  const ScaleRule rule(arguments.plan.problem);
  return [=](cudaStream_t stream) {
    enqueue(quantize_by_given_scale<kWide>, grid, stream, arguments, rule, record);
    record.publish(options, stream);
  };
}

template <WideType kWide>
Launch resident(const Arguments& arguments, void* workspace, const LaunchOptions& options) {
  const Plan& plan = arguments.plan;
  Grid grid = grid_of(plan.tiling, options);
  grid.blocks = dim3(ceil_div(plan.tiling.tiles(), plan.rounds));
  grid.shared_bytes = plan.kept_rounds * grid.threads * kThreadVectors * kVectorBytes;
  grid.resident = true;
  allow_shared_bytes(quantize_resident<kWide>, resident_shared_bytes(options.device));
  const Meeting<kMostResidentBlocks> meeting(workspace);
  const ScaleRule rule(plan.problem);
  return
      [=](cudaStream_t stream) { enqueue(quantize_resident<kWide>, grid, stream, arguments, meeting, rule); };
}

template <WideType kWide>
Launch in_strips(const Arguments& arguments, void* workspace, const LaunchOptions& options) {
  const Plan& plan = arguments.plan;
  Arguments measuring = arguments;
  measuring.plan.streaming = false;
  auto* words = static_cast<unsigned*>(workspace);
  const auto count = static_cast<int64_t>(plan.workspace_bytes / sizeof *words);
  Grid clearing = grid_of(plan.tiling, options), grid = overlapping(clearing, options);
  clearing.blocks = dim3(static_cast<unsigned>(ceil_div(count, clearing.threads)));
  grid.blocks = dim3((plan.teams_per_strip() * plan.tiling.tiles_across + plan.lag) * (plan.rounds + 1));
  const StripTable table{words, words + plan.problem.fp8.columns};
  const ScaleRule rule(plan.problem);
  return [=](cudaStream_t stream) {
    enqueue(clear_words, clearing, stream, words, count);
    enqueue(quantize_strips<kWide>, grid, stream, arguments, measuring, table, rule);
  };
}

__global__ void move_amax(Amax* gathered, float* recorded) {
  take_turn_in_stream();
  *recorded = __uint_as_float(atomicExch(gathered, 0));
}

template <WideType kWide>
Launch launch(const Plan& plan, const QuantizeBuffers& buffers, const LaunchOptions& options) {
  const Arguments arguments(plan, buffers);
  switch (plan.method) {
    case Method::given_scale: return by_given_scale<kWide>(arguments, {plan.problem, buffers}, options);
    case Method::resident: return resident<kWide>(arguments, buffers.workspace, options);
    case Method::strips: return in_strips<kWide>(arguments, buffers.workspace, options);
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

void AmaxRecord::publish(const LaunchOptions& options, cudaStream_t stream) const {
  if (wanted()) enqueue(move_amax, overlapping({.threads = 1}, options), stream, gathered_, recorded_);
}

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
