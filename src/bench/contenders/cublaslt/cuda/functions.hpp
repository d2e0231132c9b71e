// The functions of cuBLASLt that the project calls, found at run time.
#pragma once

#include <cublasLt.h>

#include <string>

namespace fp8bench {

// Each member is named as in the library, less the prefix "cublasLt".
#define FP8BENCH_CUBLASLT_FUNCTIONS(X) \
  X(Create)                            \
  X(Destroy)                           \
  X(GetVersion)                        \
  X(GetStatusString)                   \
  X(Matmul)                            \
  X(MatmulAlgoCapGetAttribute)         \
  X(MatmulAlgoCheck)                   \
  X(MatmulAlgoConfigGetAttribute)      \
  X(MatmulAlgoConfigSetAttribute)      \
  X(MatmulAlgoGetHeuristic)            \
  X(MatmulAlgoGetIds)                  \
  X(MatmulAlgoInit)                    \
  X(MatmulDescCreate)                  \
  X(MatmulDescDestroy)                 \
  X(MatmulDescSetAttribute)            \
  X(MatmulPreferenceCreate)            \
  X(MatmulPreferenceDestroy)           \
  X(MatmulPreferenceSetAttribute)      \
  X(MatrixLayoutCreate)                \
  X(MatrixLayoutDestroy)               \
  X(MatrixLayoutSetAttribute)

struct CublasLtLibrary {
  std::string failure;  // why it could not be loaded; the functions are usable only where this is empty

#define FP8BENCH_DECLARE(name) \
  decltype(&cublasLt##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  FP8BENCH_CUBLASLT_FUNCTIONS(FP8BENCH_DECLARE)
#undef FP8BENCH_DECLARE
  // Null before cuBLAS 13.2, whose header is the first to declare it. The arrays are on the GPU.
  cublasStatus_t (*GroupedMatrixLayoutCreate)(cublasLtMatrixLayout_t*, cudaDataType, int groups,
                                              const void* rows,  // NOLINT(readability-identifier-naming)
                                              const void* columns, const void* strides) = nullptr;
};

const CublasLtLibrary& cublaslt_library();

}  // namespace fp8bench
