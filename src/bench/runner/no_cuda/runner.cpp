#include "bench/runner/runner.hpp"

#include "base/core/errors.hpp"

namespace fp8bench {

std::unique_ptr<Runner> make_runner(const Gpu& /*gpu*/, const RunOptions& /*options*/) {
  throw CannotRun(list_gpus().why_none);
}

}  // namespace fp8bench
