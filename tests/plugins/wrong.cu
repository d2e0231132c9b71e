// The example plug-in, spoiled in the way that $WRONG_PLUGIN names. It misbehaves only where M is 16.
#define fp8bench_get_plugin example_plugin
#include "../../examples/plugin/example.cu"
#undef fp8bench_get_plugin

#include <cstdlib>
#include <cstring>

namespace {

bool does(const char* misbehaviour, int64_t rows) {
  const char* chosen = std::getenv("WRONG_PLUGIN");
  return rows == 16 && chosen != nullptr && std::strcmp(chosen, misbehaviour) == 0;
}

__global__ void flip(uint8_t* byte) { *byte ^= 0x40; }

__global__ void spin() {
  while (clock64() >= 0) __nanosleep(1000);
}

// `launch_right` enqueues the right kernel, whose output has `rows` dense rows of `row_bytes`.
template <class Launch>
const char* misbehave(Launch launch_right, void* output, int64_t rows, int64_t row_bytes,
                      cudaStream_t stream) {
  auto* bytes = static_cast<uint8_t*>(output);
  if (does("writes-nothing", rows)) return nullptr;
  if (does("launch-error", rows)) return "out of luck";
  if (does("crash", rows)) std::abort();
  const char* error = launch_right();
  if (does("garbage", rows)) cudaMemsetAsync(output, 0x3C, rows * row_bytes, stream);
  if (does("last-element", rows)) flip<<<1, 1, 0, stream>>>(bytes + rows * row_bytes - 1);
  if (does("past-the-end", rows)) cudaMemsetAsync(bytes + rows * row_bytes, 1, 1, stream);
  if (does("before-the-start", rows)) cudaMemsetAsync(bytes - 1, 1, 1, stream);
  if (does("fault", rows)) flip<<<1, 1, 0, stream>>>(nullptr);
  if (does("hang", rows)) spin<<<1, 1, 0, stream>>>();
  return error;
}

const char* wrong_gemm(const fp8bench_gemm* problem, const fp8bench_device* device,
                       const fp8bench_gemm_buffers* buffers, cudaStream_t stream) {
  return misbehave([&] { return launch_gemm(problem, device, buffers, stream); }, buffers->out, problem->m,
                   problem->n * 2, stream);
}

const char* wrong_quantize(const fp8bench_quantize* problem, const fp8bench_device* device,
                           const fp8bench_quantize_buffers* buffers, cudaStream_t stream) {
  return misbehave([&] { return launch_quantize(problem, device, buffers, stream); }, buffers->output,
                   problem->rows, problem->columns, stream);
}

}  // namespace

extern "C" const fp8bench_plugin* fp8bench_get_plugin() {
  static const fp8bench_plugin plugin{FP8BENCH_PLUGIN_VERSION, "wrong",       offer_gemm, wrong_gemm,
                                      offer_quantize,          wrong_quantize};
  return &plugin;
}
