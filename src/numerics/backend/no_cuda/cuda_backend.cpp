#include "base/core/errors.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {

Backend& cuda_backend() {
  throw CannotRun("this build has no GPU parts: it was made without the CUDA Toolkit");
}

}  // namespace fp8bench
