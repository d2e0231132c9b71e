// cuBLASLt's GEMM. The library is loaded on first use, so that the program starts without it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/contenders/cublaslt/config.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

// Such as "13.1.0"; empty where the library cannot be loaded.
std::string cublaslt_version();

struct CublasLtCall {
  Product problem;
  GemmBuffers example;  // shows the library how buffers are aligned
};

// One problem, as the library has been told of it.
class CublasLtGemm : public CublasLtChoices {
 public:
  // The closure shares the handle's workspace, so all closures of one handle belong on one stream.
  [[nodiscard]] virtual Launch bind(const CublasLtConfig& config,
                                    const std::vector<GemmBuffers>& groups) const = 0;
};

struct CublasLtOffer {
  std::shared_ptr<const CublasLtGemm> gemm;
  std::string refusal;  // why there is none
};

// A handle and its workspace on the current GPU, which live as long as any offer or closure does.
class CublasLt {
 public:
  // Problems are taken as they are: both operands have the same kind of scales, block scales need M and N to
  // be multiples of 4, and MXFP8's are tiled. An `out_scale` is the reciprocal of ours. Several are the
  // groups of one launch, and differ only in M.
  CublasLtOffer offer(const std::vector<CublasLtCall>& groups);

  struct Context;

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<Context> grouped_context_;
};

}  // namespace fp8bench
