#include "bench/ceilings/ceilings.hpp"

#include "base/core/errors.hpp"

namespace fp8bench {

Ceilings measure_ceilings(const Gpu& /*gpu*/) { throw CannotRun(list_gpus().why_none); }

}  // namespace fp8bench
