/* A linear layer with block scales: the weights are quantized once, and the input at each launch. */
#include <cuda_runtime_api.h>
#include <fp8bench/fp8bench.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 16, N = 4096, K = 7168 };

static void require(int holds, const char* doing, const char* reason) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", doing, reason);
  exit(1);
}

static void check(fp8bench_status status, const char* doing) {
  require(status == FP8BENCH_OK, doing, fp8bench_error());
}

static void check_cuda(cudaError_t status, const char* doing) {
  require(status == cudaSuccess, doing, cudaGetErrorString(status));
}

static void* allocate(size_t bytes) {
  void* memory = NULL;
  check_cuda(cudaMalloc(&memory, bytes), "allocating");
  return memory;
}

static void* filled(size_t count, float value) {
  float* on_host = malloc(count * sizeof value);
  void* on_gpu = allocate(count * sizeof value);
  require(on_host != NULL, "allocating", "out of memory");
  for (size_t index = 0; index < count; ++index) on_host[index] = value;
  check_cuda(cudaMemcpy(on_gpu, on_host, count * sizeof value, cudaMemcpyHostToDevice), "copying");
  free(on_host);
  return on_gpu;
}

int main(void) {
  /* Without strides, a tensor is dense. The shape of the scales says that they are per block. */
  const int64_t input[] = {M, K}, w[] = {N, K}, w_scale[] = {N / 128, K / 128}, out[] = {M, N};
  const fp8bench_tensor of_quantize[] = {
      {"input", "fp32", 0, 2, w}, {"quantized", "e4m3", 1, 2, w}, {"scale", "fp32", 1, 2, w_scale}};
  const fp8bench_tensor of_linear[] = {{"input", "fp32", 0, 2, input},
                                       {"w", "e4m3", 0, 2, w},
                                       {"w_scale", "fp32", 0, 2, w_scale},
                                       {"out", "fp32", 1, 2, out}};
  fp8bench_plan *quantize, *linear;
  check(fp8bench_plan_create(&(fp8bench_call){"quantize", of_quantize, 3}, 0, &quantize), "planning");
  check(fp8bench_plan_create(&(fp8bench_call){"linear", of_linear, 4}, 0, &linear), "planning");

  void* weights[] = {filled(N * K, 0.5F), allocate(N * K), allocate(N / 128 * K / 128 * sizeof(float))};
  check(fp8bench_launch(quantize, weights, allocate(fp8bench_plan_workspace_bytes(quantize)), NULL),
        "quantizing");
  void* tensors[] = {filled(M * K, 2.0F), weights[1], weights[2], allocate(M * N * sizeof(float))};
  check(fp8bench_launch(linear, tensors, allocate(fp8bench_plan_workspace_bytes(linear)), NULL),
        "multiplying");

  float first = 0;
  check_cuda(cudaMemcpy(&first, tensors[3], sizeof first, cudaMemcpyDeviceToHost), "copying");
  printf("%s gives %g, and K is %d\n", fp8bench_plan_variant(linear), first, K);
  fp8bench_plan_destroy(quantize);
  fp8bench_plan_destroy(linear);
  return 0;
}
