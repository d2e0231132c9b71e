/* The interface between fp8bench and a library with your own GEMM or quantizer. It is plain C.
 *
 * The library defines fp8bench_get_plugin(). For each case fp8bench asks it for an offer and, unless it
 * declines, calls its launch function, checks the result and times it. All calls come from one thread, with
 * the GPU already selected. Strings must stay valid until the next call into the library.
 *
 * Matrices are row-major, and strides count elements. A real value is its FP8 value times its scale.
 */
#ifndef FP8BENCH_PLUGIN_H
#define FP8BENCH_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever a declaration here does. fp8bench loads only libraries built for its own version. */
#define FP8BENCH_PLUGIN_VERSION 1

struct CUstream_st; /* a cudaStream_t or a CUstream points to one */

typedef enum { FP8BENCH_BF16, FP8BENCH_FP16, FP8BENCH_FP32 } fp8bench_wide_type;
typedef enum { FP8BENCH_E4M3, FP8BENCH_E5M2, FP8BENCH_E4M3FNUZ } fp8bench_format;

/* Which elements share a scale. A group is 1 x group_size, and a block is 128 x 128. */
typedef enum {
  FP8BENCH_PER_TENSOR,
  FP8BENCH_PER_ROW,
  FP8BENCH_PER_COLUMN,
  FP8BENCH_PER_GROUP,
  FP8BENCH_PER_BLOCK
} fp8bench_granularity;

/* Whose quantization arithmetic the result must have; docs/numerics.md gives the formulas. */
typedef enum {
  FP8BENCH_RECIPE_DEFAULT,
  FP8BENCH_RECIPE_TENSORRT_LLM,
  FP8BENCH_RECIPE_SGLANG,
  FP8BENCH_RECIPE_VLLM,
  FP8BENCH_RECIPE_LMDEPLOY,
  FP8BENCH_RECIPE_DEEPGEMM
} fp8bench_recipe;

typedef struct {
  int32_t sm; /* such as 90 */
  int32_t sm_count;
  int32_t dependent_launch; /* if set, a GEMM may read w and its scales before the previous kernel ends */
} fp8bench_device;

/* An FP8 matrix. Element (r, c) is at r * stride + c, and its scale is at
 * r / scale_height * scale_row_stride + c / scale_width * scale_column_stride. */
typedef struct {
  fp8bench_format format;
  fp8bench_granularity granularity;
  int64_t stride;
  int64_t scale_height; /* the rows and columns that one scale covers; at least 1 */
  int64_t scale_width;
  int64_t scale_row_stride;
  int64_t scale_column_stride;
} fp8bench_layout;

/* out[m, n] = x[m, k] * w[n, k]^T + bias[n]. Any size may be 0. */
typedef struct {
  int64_t m, n, k;
  fp8bench_layout x, w; /* scales are float */
  fp8bench_wide_type out_type;
  int64_t out_stride;
  int32_t has_bias;
  fp8bench_wide_type bias_type;
  int32_t fast_accumulate; /* the sum may stay in the tensor core for all of k */
  int32_t batch_invariant; /* a row's bits must not depend on m */
  int32_t aligned;         /* x, w and out start at a multiple of 16 bytes */
} fp8bench_gemm;

typedef struct {
  const uint8_t* x;
  const uint8_t* w;
  const float* x_scales;
  const float* w_scales;
  const void* bias;
  void* out;
  void* workspace;
} fp8bench_gemm_buffers;

/* Turns input[rows, columns] into FP8 values and their scales. Either size may be 0. */
typedef struct {
  int64_t rows, columns;
  fp8bench_wide_type input_type;
  int64_t input_stride;
  fp8bench_layout output;
  fp8bench_wide_type scale_type;
  fp8bench_recipe recipe;
  int32_t power_of_two_scales; /* ue8m0; they are stored as scale_type like any others */
  int32_t static_scale;        /* per tensor only: read the scale and use it as it is */
  int32_t aligned;             /* input and output start at a multiple of 16 bytes */
} fp8bench_quantize;

typedef struct {
  const void* input;
  uint8_t* output;
  void* scales;
  void* workspace;
} fp8bench_quantize_buffers;

/* The answer to "can you run this problem?". It starts as zeros, which accept. */
typedef struct {
  const char* refusal;    /* why not; the row is then a skip with this reason */
  const char* variant;    /* optional: names the configuration in reports */
  size_t workspace_bytes; /* device memory, 256-byte aligned and zeroed once before the first launch */
} fp8bench_offer;

/* Set both functions of an operation, or neither. A launch function only enqueues work on `stream`: a CUDA
 * graph captures it, so it must neither allocate nor wait. It returns NULL, or the text of an error. */
typedef struct {
  uint32_t version; /* FP8BENCH_PLUGIN_VERSION */
  const char* name; /* up to 64 letters, digits, '.', '_' and '-'; rows are called plugin:NAME */
  void (*offer_gemm)(const fp8bench_gemm* problem, const fp8bench_device* device, fp8bench_offer* offer);
  const char* (*launch_gemm)(const fp8bench_gemm* problem, const fp8bench_device* device,
                             const fp8bench_gemm_buffers* buffers, struct CUstream_st* stream);
  void (*offer_quantize)(const fp8bench_quantize* problem, const fp8bench_device* device,
                         fp8bench_offer* offer);
  const char* (*launch_quantize)(const fp8bench_quantize* problem, const fp8bench_device* device,
                                 const fp8bench_quantize_buffers* buffers, struct CUstream_st* stream);
} fp8bench_plugin;

/* The entry point. It must work without a GPU. */
__attribute__((visibility("default"))) const fp8bench_plugin* fp8bench_get_plugin(void);

#ifdef __cplusplus
}
#endif

#endif /* FP8BENCH_PLUGIN_H */
