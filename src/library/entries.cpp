// The functions of fp8bench.h. No exception leaves them.
#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "fp8bench/fp8bench.h"
#include "kernels/device.hpp"
#include "library/kernel_plan.hpp"

struct fp8bench_plan {
  fp8bench::KernelPlan kernels;
  int gpu;
};

namespace {

using namespace fp8bench;

thread_local std::string latest_error;

fp8bench_status status_of(const auto& work) {
  const auto failed = [](fp8bench_status status, const std::exception& error) {
    latest_error = error.what();
    return status;
  };
  try {
    work();
    return FP8BENCH_OK;
  } catch (const InputError& error) {
    return failed(FP8BENCH_INVALID, error);
  } catch (const CannotRun& error) {
    return failed(FP8BENCH_UNSUPPORTED, error);
  } catch (const std::exception& error) {
    return failed(FP8BENCH_FAILED, error);
  }
}

}  // namespace

fp8bench_status fp8bench_plan_create(const fp8bench_call* call, unsigned promises, fp8bench_plan** plan) {
  return status_of([&] {
    if (plan != nullptr) *plan = nullptr;
    if (call == nullptr || plan == nullptr) throw InputError("the call or the place for the plan is NULL");
    if (promises > (FP8BENCH_CONSTANT_WEIGHTS | FP8BENCH_KEPT_WORKSPACE))
      throw InputError(fmt::format("{} is no sum of promises that this version knows", promises));
    int gpu = 0;
    KernelPlan kernels(
        read_request(*call),
        {(promises & FP8BENCH_CONSTANT_WEIGHTS) != 0, (promises & FP8BENCH_KEPT_WORKSPACE) != 0},
        [&] { return device_limits(gpu = enter_current_gpu()); });
    rehearse([&](CUstream_st* stream) { kernels.pretend(stream); });
    *plan = new fp8bench_plan{std::move(kernels), gpu};
  });
}

size_t fp8bench_plan_workspace_bytes(const fp8bench_plan* plan) {
  return plan == nullptr ? 0 : plan->kernels.workspace_bytes();
}

const char* fp8bench_plan_variant(const fp8bench_plan* plan) {
  return plan == nullptr ? "" : plan->kernels.variant().c_str();
}

fp8bench_status fp8bench_launch(const fp8bench_plan* plan, void* const* data, void* workspace,
                                CUstream_st* stream) {
  return status_of([&] {
    if (plan == nullptr) throw InputError("the plan is NULL");
    if (const int gpu = enter_current_gpu(); gpu != plan->gpu)
      throw InputError(fmt::format("the plan is for GPU {}, and the current one is {}", plan->gpu, gpu));
    plan->kernels.launch(data, workspace, stream);
  });
}

void fp8bench_plan_destroy(fp8bench_plan* plan) { delete plan; }

const char* fp8bench_error() { return latest_error.c_str(); }
