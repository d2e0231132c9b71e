// Hands every call to the library, so that `run` checks and times that as its callers get it.
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "fp8bench/fp8bench.h"

namespace {

using Plan = std::unique_ptr<fp8bench_plan, decltype(&fp8bench_plan_destroy)>;

Plan plan_for(const fp8bench_call* call) {
  fp8bench_plan* plan = nullptr;
  fp8bench_plan_create(call, 0, &plan);
  return {plan, fp8bench_plan_destroy};
}

void make_offer(const fp8bench_call* call, const fp8bench_device* /*device*/, fp8bench_offer* offer) {
  static std::string variant;
  const Plan plan = plan_for(call);
  variant = fp8bench_plan_variant(plan.get());
  *offer = {plan ? nullptr : fp8bench_error(), variant.c_str(), fp8bench_plan_workspace_bytes(plan.get())};
}

// It plans again, and so while a graph is being captured.
const char* launch(const fp8bench_call* call, const fp8bench_device* /*device*/, CUstream_st* stream) {
  const Plan plan = plan_for(call);
  std::vector<void*> data(call->tensor_count);
  for (std::size_t index = 0; index < data.size(); ++index) data[index] = call->tensors[index].data;
  const bool launched =
      plan && fp8bench_launch(plan.get(), data.data(), call->workspace, stream) == FP8BENCH_OK;
  return launched ? nullptr : fp8bench_error();
}

}  // namespace

const fp8bench_plugin* fp8bench_get_plugin() {
  static constexpr std::array<const char*, 11> kOps{
      "gemm",         "linear",          "quantize",         "dequantize", "grouped_gemm",
      "batched_gemm", "swiglu_quantize", "rmsnorm_quantize", "mlp",        "moe"};
  static const fp8bench_plugin kPlugin{
      FP8BENCH_PLUGIN_VERSION, "library", {}, kOps.data(), make_offer, launch};
  return &kPlugin;
}
