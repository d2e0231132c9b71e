#include "base/core/errors.hpp"
#include "bench/probe/probe.hpp"

namespace fp8bench {

std::vector<TensorCorePath> tensor_core_paths(const Gpu& /*gpu*/) { throw CannotRun(list_gpus().why_none); }

}  // namespace fp8bench
