// A plug-in with a plain GEMM and a per-row quantizer. They are right and slow: put your kernels in their
// place.
//
//   nvcc -shared -Xcompiler -fPIC -arch=sm_90 -I PREFIX/include example.cu -o libexample.so
//   fp8bench run --plugin ./libexample.so --m 16 --n 512 --k 1024 --granularity tensor,row,block
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <fp8bench/plugin.h>

#include <cfloat>
#include <string_view>

namespace {

// Each kernel gives a warp one piece of work: an output element, or a row.
constexpr int kWarpSize = 32;
constexpr int kWarpsPerBlock = 8;

__device__ int64_t warp_index() { return int64_t{blockIdx.x} * kWarpsPerBlock + threadIdx.y; }

template <class T>
struct Matrix {
  Matrix(const fp8bench_call* call, const char* name) {
    const fp8bench_tensor& tensor = *fp8bench_tensor_named(call, name);
    data = static_cast<T*>(tensor.data);
    rows = tensor.shape[0];
    columns = tensor.shape[1];
    row_stride = tensor.strides[0];
    column_stride = tensor.strides[1];
  }
  __device__ T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  T* data;
  int64_t rows, columns, row_stride, column_stride;
};

struct Operand {
  // A scale covers one row, 128 or all of them, and 128 columns or all.
  __device__ float operator()(int64_t row, int64_t column) const {
    const int64_t scale_row = scales.rows == values.rows ? row : scales.rows > 1 ? row / 128 : 0;
    return static_cast<float>(values(row, column)) * scales(scale_row, scales.columns > 1 ? column / 128 : 0);
  }

  Matrix<__nv_fp8_e4m3> values;
  Matrix<float> scales;
};

__global__ void gemm(Operand x, Operand w, const __nv_bfloat16* bias, Matrix<__nv_bfloat16> out) {
  const int64_t m = warp_index() / out.columns;
  const int64_t n = warp_index() % out.columns;
  if (m >= out.rows) return;
  float sum = 0;
  for (int64_t k = threadIdx.x; k < x.values.columns; k += kWarpSize) sum += x(m, k) * w(n, k);
  for (int step = kWarpSize / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x == 0) out(m, n) = __float2bfloat16(bias != nullptr ? sum + __bfloat162float(bias[n]) : sum);
}

__global__ void quantize_rows(Matrix<__nv_bfloat16> input, Operand result) {
  const int64_t row = warp_index();
  if (row >= input.rows) return;
  float amax = 0;
  for (int64_t column = threadIdx.x; column < input.columns; column += kWarpSize)
    amax = fmaxf(amax, fabsf(__bfloat162float(input(row, column))));
  for (int step = kWarpSize / 2; step > 0; step /= 2) amax = fmaxf(amax, __shfl_xor_sync(~0U, amax, step));
  const float scale = fmaxf(amax / 448, FLT_MIN);
  if (threadIdx.x == 0) result.scales(row, 0) = scale;
  for (int64_t column = threadIdx.x; column < input.columns; column += kWarpSize)
    result.values(row, column) = __nv_fp8_e4m3(__bfloat162float(input(row, column)) * (1 / scale));
}

template <class... Arguments>
const char* start(void (*kernel)(Arguments...), int64_t warps, cudaStream_t stream, Arguments... arguments) {
  if (warps == 0) return nullptr;
  const auto blocks = static_cast<unsigned>((warps + kWarpsPerBlock - 1) / kWarpsPerBlock);
  kernel<<<blocks, dim3(kWarpSize, kWarpsPerBlock), 0, stream>>>(arguments...);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

bool is_gemm(const fp8bench_call* call) { return std::string_view(call->op) == "gemm"; }

void offer(const fp8bench_call* call, const fp8bench_device* /*device*/, fp8bench_offer* answer) {
  const auto is = [&](const char* key, std::string_view text) {
    return fp8bench_attribute_named(call, key)->text == text;
  };
  const auto size = [&](const char* key) { return fp8bench_attribute_named(call, key)->number; };
  const auto has = [&](const char* tensor) { return fp8bench_tensor_named(call, tensor) != nullptr; };
  const bool is_transposing =
      fp8bench_attribute_named(call, "transpose") != nullptr && !is("transpose", "none");
  answer->variant = is_gemm(call) ? "warp_per_output" : "warp_per_row";
  if (!is("dtype", "bf16") || !is("format", "e4m3") || (is_gemm(call) && !is("weight_format", "e4m3"))) {
    answer->refusal = "it takes only bf16 and e4m3";
  } else if (has("c") || has("out_scale") || is_transposing) {
    answer->refusal = "it has no `c`, no FP8 output and no transposed copy";
  } else if (is_gemm(call)) {
    if (std::string_view(fp8bench_tensor_named(call, "x_scale")->type) != "fp32")
      answer->refusal = "it takes only fp32 scales";
    if (size("m") * size("n") * (size("k") + 1) > 5e9)
      answer->refusal = "it is too slow for a case of this size";
  } else if (!is("granularity", "row") || !is("recipe", "default") || !is("scale_format", "fp32")) {
    answer->refusal = "it quantizes only by row, with the default recipe";
  }
}

const char* launch(const fp8bench_call* call, const fp8bench_device* /*device*/, cudaStream_t stream) {
  if (!is_gemm(call)) {
    const Matrix<__nv_bfloat16> input(call, "input");
    return start(quantize_rows, input.rows, stream, input, Operand{{call, "quantized"}, {call, "scale"}});
  }
  const Matrix<__nv_bfloat16> out(call, "out");
  const fp8bench_tensor* bias = fp8bench_tensor_named(call, "bias");
  return start(gemm, out.rows * out.columns, stream, Operand{{call, "x"}, {call, "x_scale"}},
               Operand{{call, "w"}, {call, "w_scale"}},
               static_cast<const __nv_bfloat16*>(bias != nullptr ? bias->data : nullptr), out);
}

}  // namespace

const fp8bench_plugin* fp8bench_get_plugin() {
  static const char* const kOps[] = {"gemm", "quantize", nullptr};
  static const fp8bench_plugin kPlugin{
      .version = FP8BENCH_PLUGIN_VERSION, .name = "example", .ops = kOps, .offer = offer, .launch = launch};
  return &kPlugin;
}
