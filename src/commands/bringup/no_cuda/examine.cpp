#include "commands/bringup/examine.hpp"

#include "base/core/errors.hpp"

namespace fp8bench::bringup {

void examine_gpu(GpuRecord& /*record*/, double /*duration_s*/, std::optional<int> /*injected_sm*/,
                 const Publish& /*publish*/) {
  throw CannotRun("this program was built without the CUDA Toolkit");
}

}  // namespace fp8bench::bringup
