#include "commands/bringup/examine.hpp"

#include "base/core/errors.hpp"

namespace fp8bench::bringup {

constexpr const char* kNoToolkit = "this program was built without the CUDA Toolkit";

void examine_gpu(GpuRecord& /*record*/, const TestSettings& /*settings*/, const Publish& /*publish*/) {
  throw CannotRun(kNoToolkit);
}

void copy_between_gpus(std::vector<GpuRecord>& /*gpus*/, std::int64_t /*seed*/) {
  throw CannotRun(kNoToolkit);
}

}  // namespace fp8bench::bringup
