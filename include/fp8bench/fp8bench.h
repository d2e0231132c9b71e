/* fp8bench's kernels, for your own programs. It is plain C, and docs/library.md is its manual.
 *
 * An operation is planned once, from the same description that a plug-in gets, and then launched on any
 * pointers and stream. Every function may be called from any thread.
 */
#ifndef FP8BENCH_FP8BENCH_H
#define FP8BENCH_FP8BENCH_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  FP8BENCH_OK = 0,
  FP8BENCH_INVALID = 1,     /* the description or the pointers make no such operation */
  FP8BENCH_UNSUPPORTED = 2, /* no kernel runs it on this GPU */
  FP8BENCH_FAILED = 3       /* CUDA has failed, or there is no GPU */
} fp8bench_status;

/* Promises that let a launch start sooner. */
enum {
  /* No kernel that may still be running on the stream writes the weights, their scales or the biases. */
  FP8BENCH_CONSTANT_WEIGHTS = 1,
  /* You zero the workspace once, and nothing but this plan's launches writes it. */
  FP8BENCH_KEPT_WORKSPACE = 2
};

typedef struct fp8bench_plan fp8bench_plan;

/* Plans for the current GPU. `call` describes every input and result, and need not outlive this function. A
 * tensor's `data` only shows its alignment, and NULL stands for a multiple of 16 bytes. Of an attribute, only
 * the name and the text are read. `promises` is 0, or a sum of those above. */
fp8bench_status fp8bench_plan_create(const fp8bench_call* call, unsigned promises, fp8bench_plan** plan);

/* The bytes of GPU memory that a launch needs for itself. It may be 0. */
size_t fp8bench_plan_workspace_bytes(const fp8bench_plan* plan);

/* Names the kernels, and the tensors that each launch must copy because of their layout. */
const char* fp8bench_plan_variant(const fp8bench_plan* plan);

/* Enqueues the work. It neither allocates GPU memory nor waits, so a CUDA graph can capture it. The plan's
 * GPU must be the current one.
 *
 * `data` has a pointer for each of the call's tensors, in their order. `workspace` starts at a multiple of
 * 256 bytes and may hold anything. Launches that may run at the same time each need their own. */
fp8bench_status fp8bench_launch(const fp8bench_plan* plan, void* const* data, void* workspace,
                                struct CUstream_st* stream);

/* Launches that were enqueued or captured stay valid. It takes NULL too. */
void fp8bench_plan_destroy(fp8bench_plan* plan);

/* Why this thread's latest call that failed did so. The text is valid until the next one fails. */
const char* fp8bench_error(void);

#ifdef __cplusplus
}
#endif

#endif /* FP8BENCH_FP8BENCH_H */
