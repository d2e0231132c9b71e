// cuBLASLt in a build without the CUDA Toolkit.
#include "bench/contenders/cublaslt/library.hpp"

namespace fp8bench {

std::string cublaslt_version() { return ""; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
CublasLtOffer CublasLt::offer(const std::vector<CublasLtCall>& /*groups*/) {
  return {.refusal = "this build has no GPU support"};
}

}  // namespace fp8bench
