// Picks the kernel that a plan names, and enqueues it.
#include "kernels/fused/held.cuh"
#include "kernels/fused/looped.cuh"

namespace fp8bench {
namespace fused {
namespace {

using Kernel = void (*)(Arguments);

template <Producer kProducer, WideType kWide>
Kernel held_kernel(int vectors, bool plain) {
  if (vectors == 1)
    return plain ? fused_held<kProducer, kWide, 1, true> : fused_held<kProducer, kWide, 1, false>;
  return plain ? fused_held<kProducer, kWide, kManyVectors, true>
               : fused_held<kProducer, kWide, kManyVectors, false>;
}

template <Producer kProducer>
Kernel kernel_for(WideType wide, int vectors, bool plain) {
  if (vectors == 0) return fused_looped;
  return wide == WideType::bf16 ? held_kernel<kProducer, WideType::bf16>(vectors, plain)
                                : held_kernel<kProducer, WideType::fp16>(vectors, plain);
}

}  // namespace
}  // namespace fused

Launch fused_launch(const QuantizeVariant& variant, const FusedProblem& problem, const FusedBuffers& buffers,
                    const LaunchOptions& options) {
  using namespace fused;
  const QuantizeProblem& result = problem.result;
  const Plan plan = plan_for(variant.name, problem, options.device);
  if (result.fp8.rows == 0 && !measures_first(result)) return [](cudaStream_t) {};
  const Grid grid{.blocks = dim3(static_cast<unsigned>(
                      ceil_div(std::max<int64_t>(result.fp8.rows, 1), plan.rows) * plan.segments)),
                  .threads = plan.threads * plan.rows,
                  .dependent = launches_dependently(options)};
  const Arguments arguments{Task(problem),
                            buffers,
                            quantizer::ScaleRule(result),
                            quantizer::AmaxTable(buffers.result.workspace, 1),
                            static_cast<unsigned>(plan.segments),
                            static_cast<unsigned>(plan.threads),
                            static_cast<unsigned>(plan.rows),
                            1.0F / static_cast<float>(result.fp8.columns),
                            result.fp8.scaling.column_shift(),
                            plan.meets};
  const Kernel kernel = problem.producer == Producer::swiglu
                            ? kernel_for<Producer::swiglu>(result.wide, plan.vectors, arguments.is_plain())
                            : kernel_for<Producer::rmsnorm>(result.wide, plan.vectors, arguments.is_plain());
  Arguments measuring = arguments;
  measuring.measuring = true;
  return [=, measures = measures_first(result) && !plan.meets](cudaStream_t stream) {
    if (measures) enqueue(kernel, grid, stream, measuring);
    enqueue(kernel, grid, stream, arguments);
  };
}

}  // namespace fp8bench
