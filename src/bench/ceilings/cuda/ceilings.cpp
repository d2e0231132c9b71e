#include "bench/ceilings/ceilings.hpp"

#include <algorithm>

#include "bench/contenders/cublaslt/library.hpp"
#include "bench/runner/cuda/memory.hpp"
#include "bench/runner/cuda/timer.hpp"
#include "kernels/ceilings.hpp"
#include "numerics/backend/operands.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {
namespace {

// A ceiling is the best that was seen, not the usual.
double least_us(const Launch& launch, int samples, Timer& timer) {
  const Replay replay = timer.record_for("", {launch}, kGraphUs);
  const std::vector<double> times = timer.race({&replay}, samples).front().launch_us;
  return *std::min_element(times.begin(), times.end());
}

double memory_gbps(const LaunchOptions& options, Timer& timer) {
  constexpr int64_t kColumns = int64_t{1} << 18;
  constexpr int64_t kStreamedCaches = 20;
  const int64_t rows = ceil_div(kStreamedCaches * options.device.l2_bytes, kColumns * sizeof(float));
  const DeviceBuffer buffer(rows * kColumns * sizeof(float));
  generate(cuda_backend(), {.data = Data::uniform},
           dense_matrix(buffer.data(), Element::fp32, rows, kColumns));
  return static_cast<double>(buffer.bytes()) /
         least_us(memory_read(buffer.data(), buffer.bytes(), options), 10, timer) / 1e3;
}

// 0 where cuBLASLt cannot run.
double cublaslt_tflops(Timer& timer) {
  const Case spec{.m = 4096, .n = 8192, .k = 8192, .accumulate = Accumulate::fast};
  const Pipeline pipeline = operation_named(spec.op).pipeline(spec);
  const GemmStep& gemm = *pipeline.steps.front()->product();
  Arena arena;
  const CaseMemory memory(plan_layout(pipeline.tensors, 1), arena);
  const GemmBuffers buffers = gemm.buffers(memory.tensors());
  const CublasLtOffer offer = CublasLt().offer({{gemm.problem(), buffers}});
  if (!offer.gemm) return 0;
  double best = 0;
  for (const CublasLtConfig& config : offer.gemm->suggested())
    best = std::max(best, gemm.facts().flop / least_us(offer.gemm->bind(config, {buffers}), 2, timer) / 1e6);
  return best;
}

double fp8_tflops(const LaunchOptions& options, Timer& timer) {
  if (options.device.sm != 90) return cublaslt_tflops(timer);
  double flop = 0;
  const Launch load = tensor_core_load(options, flop);
  return flop / least_us(load, 20, timer) / 1e6;
}

}  // namespace

Ceilings measure_ceilings(const Gpu& gpu) {
  use_gpu(gpu);
  const LaunchOptions options{gpu.limits};
  Timer timer(gpu.limits);
  // Memory goes first, which also wakes the GPU from its idle clock.
  const double gbps = memory_gbps(options, timer);
  return {fp8_tflops(options, timer), gbps};
}

}  // namespace fp8bench
