// What cuBLASLt is told of a GEMM. It is column-major, so it computes the transpose of our product: its A is
// w, transposed, its B is x, and its m is our N.
#pragma once

#include <memory>
#include <vector>

#include "bench/contenders/cublaslt/cuda/functions.hpp"
#include "bench/contenders/cublaslt/library.hpp"

namespace fp8bench::cublaslt {

inline constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{64} << 20;

inline const CublasLtLibrary& lt() { return cublaslt_library(); }
void check(cublasStatus_t status, const char* doing);
cudaDataType data_type(Element type);

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

// The sizes. For groups, `problem` has their mean M.
struct Description {
  explicit Description(const std::vector<CublasLtCall>& calls);

  Product problem;
  int groups;
  Shared<cublasLtMatrixLayout_t> w;
  Shared<cublasLtMatrixLayout_t> x;
  Shared<cublasLtMatrixLayout_t> out;
  Shared<cublasLtMatrixLayout_t> c;
};

// The operation holds the pointers to scales and bias, so each set of buffers has its own.
struct Operation {
  Operation(const Description& gemm, const std::vector<GemmBuffers>& groups);

  Shared<cublasLtMatmulDesc_t> handle;
  GemmBuffers buffers;  // for groups, arrays of pointers on the GPU
  const float* one;
  const float* beta;
  std::vector<std::shared_ptr<const void>> memory;
};

Shared<cublasLtMatmulPreference_t> make_preference(const Description& gemm, const GemmBuffers& example);

}  // namespace fp8bench::cublaslt
