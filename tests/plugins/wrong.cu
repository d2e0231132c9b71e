// The example plug-in, spoiled where M is 16. $WRONG_PLUGIN lists flaws, of which the case's seed picks one.
#define fp8bench_get_plugin example_plugin
#include "../../examples/plugin/example.cu"
#undef fp8bench_get_plugin

#include <cstdlib>
#include <set>
#include <sstream>
#include <string>

namespace {

std::string flaw_of(const fp8bench_call* call) {
  const char* chosen = std::getenv("WRONG_PLUGIN");
  if (chosen == nullptr || fp8bench_attribute_named(call, "m")->number != 16) return "";
  std::istringstream flaws(chosen);
  std::string flaw;
  for (int seed = 0; seed <= fp8bench_attribute_named(call, "seed")->number; ++seed) flaws >> flaw;
  return flaw;
}

__global__ void idle() {}

__global__ void flip(uint8_t* byte) { *byte ^= 0x40; }

__global__ void spin() {
  while (clock64() >= 0) __nanosleep(1000);
}

__global__ void amplify(__nv_bfloat16* values) {
  values[blockIdx.x] = 1.2F * __bfloat162float(values[blockIdx.x]);
}

__device__ __nv_bfloat16 product(const Operand& x, const Operand& w, int64_t m, int64_t n) {
  float sum = 0;
  for (int64_t k = 0; k < x.values.columns; ++k) sum += x(m, k) * w(n, k);
  return __float2bfloat16(sum);
}

// It leaves an output alone that looks right already.
__global__ void multiply_on_poison(Operand x, Operand w, Matrix<__nv_bfloat16> out) {
  if (__hisnan(out(blockIdx.x, threadIdx.x)))
    out(blockIdx.x, threadIdx.x) = product(x, w, blockIdx.x, threadIdx.x);
}

// It is always right, but works only for a row of x that begins otherwise than the last time.
__global__ void multiply_new_rows(Operand x, Operand w, Matrix<__nv_bfloat16> out, uint64_t* seen) {
  auto* results = reinterpret_cast<__nv_bfloat16*>(seen + gridDim.x) + blockIdx.x * blockDim.x;
  const uint64_t beginning = *reinterpret_cast<const uint64_t*>(&x.values(blockIdx.x, 0));
  if (seen[blockIdx.x] != beginning) results[threadIdx.x] = product(x, w, blockIdx.x, threadIdx.x);
  __syncthreads();
  seen[blockIdx.x] = beginning;
  out(blockIdx.x, threadIdx.x) = results[threadIdx.x];
}

// 0 outside a capture.
unsigned long long capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  unsigned long long id = 0;
  cudaStreamGetCaptureInfo(stream, &status, &id);
  return status == cudaStreamCaptureStatusActive ? id + 1 : 0;
}

// Ways to leave work out of the timed graph. Returns the stream that gets the work, if any does.
cudaStream_t stream_for_work(const std::string& flaw, void* output, cudaStream_t stream) {
  static std::set<std::pair<std::string, void*>> done;
  static cudaStream_t other = nullptr;
  if (other == nullptr) cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  if (flaw == "once-in-a-graph") {
    if (done.emplace(std::to_string(capture_of(stream)), output).second || capture_of(stream) == 0)
      return stream;
    idle<<<1, 1, 0, stream>>>();
    return nullptr;
  }
  if (flaw.ends_with("-with-decoy")) idle<<<1, 1, 0, stream>>>();
  if (flaw.starts_with("cached")) return done.emplace(flaw, output).second ? stream : nullptr;
  if (flaw.starts_with("uncaptured")) return capture_of(stream) != 0 ? nullptr : stream;
  return flaw.starts_with("other-stream") ? other : stream;
}

const char* wrong_gemm(const std::string& flaw, const fp8bench_call* call, cudaStream_t stream) {
  const Operand x{{call, "x"}, {call, "x_scale"}};
  const Operand w{{call, "w"}, {call, "w_scale"}};
  const Matrix<__nv_bfloat16> out(call, "out");
  if (flaw == "on-poison") {
    multiply_on_poison<<<out.rows, out.columns, 0, stream>>>(x, w, out);
  } else if (flaw == "remembers") {
    multiply_new_rows<<<out.rows, out.columns, 0, stream>>>(x, w, out,
                                                            static_cast<uint64_t*>(call->workspace));
  } else {
    start(gemm, out.rows * out.columns, stream, x, w, static_cast<const __nv_bfloat16*>(nullptr), out);
  }
  return nullptr;
}

void wrong_offer(const fp8bench_call* call, const fp8bench_device* device, fp8bench_offer* answer) {
  offer(call, device, answer);
  answer->workspace_bytes = 1 << 16;
}

const char* wrong_launch(const fp8bench_call* call, const fp8bench_device* device, cudaStream_t stream) {
  const std::string flaw = flaw_of(call);
  const fp8bench_tensor& output = *fp8bench_tensor_named(call, is_gemm(call) ? "out" : "quantized");
  auto* bytes = static_cast<uint8_t*>(output.data);
  const int64_t elements = output.shape[0] * output.shape[1];
  const int64_t size = elements * (is_gemm(call) ? 2 : 1);
  if (flaw == "writes-nothing") return nullptr;
  if (flaw == "launch-error") return "out of luck";
  if (flaw == "crash") std::abort();
  if (flaw == "on-poison" || flaw == "remembers" || flaw == "no-bias") return wrong_gemm(flaw, call, stream);
  cudaStream_t worker = stream_for_work(flaw, bytes, stream);
  const char* error = worker != nullptr ? launch(call, device, worker) : nullptr;
  if (flaw == "gain") amplify<<<elements, 1, 0, stream>>>(static_cast<__nv_bfloat16*>(output.data));
  if (flaw == "garbage") cudaMemsetAsync(bytes, 0x3C, size, stream);
  if (flaw == "last-element") flip<<<1, 1, 0, stream>>>(bytes + size - 1);
  if (flaw == "past-the-end") cudaMemsetAsync(bytes + size, 1, 1, stream);
  if (flaw == "before-the-start") cudaMemsetAsync(bytes - 1, 1, 1, stream);
  if (flaw == "changes-inputs") flip<<<1, 1, 0, stream>>>(static_cast<uint8_t*>(call->tensors[0].data) + 5);
  if (flaw == "waits" && cudaStreamSynchronize(stream) != cudaSuccess)
    return cudaGetErrorString(cudaGetLastError());
  if (flaw == "fault") flip<<<1, 1, 0, stream>>>(nullptr);
  if (flaw == "hang") spin<<<1, 1, 0, stream>>>();
  return error;
}

}  // namespace

extern "C" const fp8bench_plugin* fp8bench_get_plugin() {
  static fp8bench_plugin plugin = *example_plugin();
  plugin.name = "wrong";
  plugin.offer = wrong_offer;
  plugin.launch = wrong_launch;
  return &plugin;
}
