// What the GPU parts answer in a build without the CUDA Toolkit.
#include "core/errors.hpp"
#include "gpu/device.hpp"
#include "gpu/runner.hpp"
#include "gpu/version.hpp"

namespace fp8bench {
namespace {

constexpr const char* kNoToolkit =
    "this build has no GPU support; install the CUDA Toolkit 12.9 or later, put its nvcc on the PATH, and "
    "build again in a fresh directory";

}  // namespace

GpuList list_gpus() { return {.why_none = kNoToolkit}; }

void use_gpu(const Gpu& /*gpu*/) { throw CannotRun(kNoToolkit); }

Ceilings measure_ceilings(const Gpu& /*gpu*/) { throw CannotRun(kNoToolkit); }

ToolInfo tool_info() { return build_version(); }

ToolInfo tool_info_with_cublaslt() { return build_version(); }

std::unique_ptr<Runner> make_runner(const Gpu& /*gpu*/, const RunOptions& /*options*/) {
  throw CannotRun(kNoToolkit);
}

}  // namespace fp8bench
