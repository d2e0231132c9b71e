// A plug-in with a plain GEMM and a per-row quantizer. They are right and slow: put your kernels in their
// place.
//
//   nvcc -shared -Xcompiler -fPIC -arch=sm_90 -I PREFIX/include example.cu -o libexample.so
//   fp8bench run --plugin ./libexample.so --m 16 --n 512 --k 1024 --granularity tensor,row,block
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <fp8bench/plugin.h>

#include <cfloat>

namespace {

// Each kernel gives a warp one piece of work: an output element, or a row.
constexpr int kWarpSize = 32;
constexpr int kWarpsPerBlock = 8;

__device__ int64_t warp_index() { return int64_t{blockIdx.x} * kWarpsPerBlock + threadIdx.y; }

__device__ float real_value(const uint8_t* bytes, const float* scales, const fp8bench_layout& layout,
                            int64_t row, int64_t column) {
  __nv_fp8_e4m3 value;
  value.__x = bytes[row * layout.stride + column];
  return static_cast<float>(value) * scales[row / layout.scale_height * layout.scale_row_stride +
                                            column / layout.scale_width * layout.scale_column_stride];
}

__global__ void gemm(fp8bench_gemm problem, fp8bench_gemm_buffers buffers) {
  const int64_t m = warp_index() / problem.n;
  const int64_t n = warp_index() % problem.n;
  if (m >= problem.m) return;
  float sum = 0;
  for (int64_t k = threadIdx.x; k < problem.k; k += kWarpSize) {
    sum += real_value(buffers.x, buffers.x_scales, problem.x, m, k) *
           real_value(buffers.w, buffers.w_scales, problem.w, n, k);
  }
  for (int step = kWarpSize / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x != 0) return;
  if (problem.has_bias) sum += __bfloat162float(static_cast<const __nv_bfloat16*>(buffers.bias)[n]);
  static_cast<__nv_bfloat16*>(buffers.out)[m * problem.out_stride + n] = __float2bfloat16(sum);
}

__global__ void quantize_rows(fp8bench_quantize problem, fp8bench_quantize_buffers buffers) {
  const int64_t row = warp_index();
  if (row >= problem.rows) return;
  const auto* input = static_cast<const __nv_bfloat16*>(buffers.input) + row * problem.input_stride;
  float amax = 0;
  for (int64_t column = threadIdx.x; column < problem.columns; column += kWarpSize) {
    amax = fmaxf(amax, fabsf(__bfloat162float(input[column])));
  }
  for (int step = kWarpSize / 2; step > 0; step /= 2) amax = fmaxf(amax, __shfl_xor_sync(~0U, amax, step));
  const float scale = fmaxf(amax / 448, FLT_MIN);
  if (threadIdx.x == 0) static_cast<float*>(buffers.scales)[row * problem.output.scale_row_stride] = scale;
  for (int64_t column = threadIdx.x; column < problem.columns; column += kWarpSize) {
    buffers.output[row * problem.output.stride + column] =
        __nv_fp8_e4m3(__bfloat162float(input[column]) * (1 / scale)).__x;
  }
}

template <class Problem, class Buffers>
const char* launch(void (*kernel)(Problem, Buffers), int64_t warps, const Problem* problem,
                   const Buffers* buffers, cudaStream_t stream) {
  if (warps == 0) return nullptr;
  const auto blocks = static_cast<unsigned>((warps + kWarpsPerBlock - 1) / kWarpsPerBlock);
  kernel<<<blocks, dim3(kWarpSize, kWarpsPerBlock), 0, stream>>>(*problem, *buffers);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

void offer_gemm(const fp8bench_gemm* problem, const fp8bench_device* /*device*/, fp8bench_offer* offer) {
  offer->variant = "warp_per_output";
  if (problem->x.format != FP8BENCH_E4M3 || problem->w.format != FP8BENCH_E4M3 ||
      problem->out_type != FP8BENCH_BF16) {
    offer->refusal = "it takes only e4m3 operands and a bf16 output";
  } else if (static_cast<double>(problem->m * problem->n) * static_cast<double>(problem->k + 1) > 5e9) {
    offer->refusal = "it is too slow for a case of this size";
  }
}

const char* launch_gemm(const fp8bench_gemm* problem, const fp8bench_device* /*device*/,
                        const fp8bench_gemm_buffers* buffers, cudaStream_t stream) {
  return launch(gemm, problem->m * problem->n, problem, buffers, stream);
}

void offer_quantize(const fp8bench_quantize* problem, const fp8bench_device* /*device*/,
                    fp8bench_offer* offer) {
  offer->variant = "warp_per_row";
  if (problem->input_type != FP8BENCH_BF16 || problem->output.format != FP8BENCH_E4M3 ||
      problem->output.granularity != FP8BENCH_PER_ROW || problem->recipe != FP8BENCH_RECIPE_DEFAULT ||
      problem->power_of_two_scales) {
    offer->refusal = "it quantizes only bf16 to e4m3, by row, with the default recipe";
  }
}

const char* launch_quantize(const fp8bench_quantize* problem, const fp8bench_device* /*device*/,
                            const fp8bench_quantize_buffers* buffers, cudaStream_t stream) {
  return launch(quantize_rows, problem->rows, problem, buffers, stream);
}

}  // namespace

const fp8bench_plugin* fp8bench_get_plugin() {
  static const fp8bench_plugin plugin{FP8BENCH_PLUGIN_VERSION, "example",      offer_gemm, launch_gemm,
                                      offer_quantize,          launch_quantize};
  return &plugin;
}
