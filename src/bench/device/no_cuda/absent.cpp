// What the GPU parts answer in a build without the CUDA Toolkit.
#include "base/core/errors.hpp"
#include "bench/device/device.hpp"
#include "bench/device/version.hpp"

namespace fp8bench {
namespace {

constexpr const char* kNoToolkit =
    "this build has no GPU support; install the CUDA Toolkit 12.9 or later, put its nvcc on the PATH, and "
    "build again in a fresh directory";

}  // namespace

GpuList list_gpus() { return {.why_none = kNoToolkit}; }

void use_gpu(const Gpu& /*gpu*/) { throw CannotRun(kNoToolkit); }

ToolInfo tool_info() { return build_version(); }

}  // namespace fp8bench
