// cuBLASLt is column-major, so it computes the transpose of our product: its A is w, transposed, its B is x,
// and its m is our N.
#include "gpu/cuda/cublaslt.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "gpu/cublaslt_rules.hpp"
#include "gpu/cuda/cublaslt_library.hpp"
#include "gpu/cuda/resources.hpp"

namespace fp8bench {
namespace {

constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{64} << 20;
constexpr int kCandidatesAsked = 16;

const CublasLtLibrary& lt() { return cublaslt_library(); }

void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw CudaError(fmt::format("cuBLASLt error while {}: {}", doing, lt().GetStatusString(status)));
  }
}

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

cudaDataType data_type(Fp8Format format) {
  return format == Fp8Format::e5m2 ? CUDA_R_8F_E5M2 : CUDA_R_8F_E4M3;
}

cudaDataType data_type(WideType type) {
  return type == WideType::bf16 ? CUDA_R_16BF : type == WideType::fp16 ? CUDA_R_16F : CUDA_R_32F;
}

cublasLtMatmulMatrixScale_t scale_mode(Granularity granularity) {
  switch (granularity) {
    case Granularity::row: return CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    case Granularity::group: return CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    case Granularity::block: return CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
    default: return CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  }
}

Shared<cublasLtMatrixLayout_t> make_layout(cudaDataType type, int64_t rows, int64_t columns, int64_t stride) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(lt().MatrixLayoutCreate(&layout, type, columns, rows, stride), "describing a matrix");
  return {layout, lt().MatrixLayoutDestroy};
}

// All that the library is told of a GEMM, apart from its buffers.
struct Description {
  GemmProblem problem;
  bool scaled = true;
  Shared<cublasLtMatrixLayout_t> w;
  Shared<cublasLtMatrixLayout_t> x;
  Shared<cublasLtMatrixLayout_t> out;
};

Description describe(const GemmProblem& problem, std::optional<WideType> wide) {
  const auto operand_type = [&](Fp8Format format) { return wide ? data_type(*wide) : data_type(format); };
  return {problem, !wide, make_layout(operand_type(problem.w_format), problem.n, problem.k, problem.w_stride),
          make_layout(operand_type(problem.x_format), problem.m, problem.k, problem.x_stride),
          make_layout(data_type(problem.out_type), problem.m, problem.n, problem.out_stride)};
}

// The operation holds the pointers to scales and bias, so each set of buffers has its own.
Shared<cublasLtMatmulDesc_t> make_operation(const Description& gemm, const GemmBuffers& buffers) {
  cublasLtMatmulDesc_t created = nullptr;
  check(lt().MatmulDescCreate(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describing a GEMM");
  Shared<cublasLtMatmulDesc_t> operation(created, lt().MatmulDescDestroy);
  const auto set = [&]<class T>(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(lt().MatmulDescSetAttribute(created, attribute, &value, sizeof(T)), "describing a GEMM");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N);
  if (gemm.scaled) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scale_mode(gemm.problem.w_granularity));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scale_mode(gemm.problem.x_granularity));
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, buffers.w_scales);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, buffers.x_scales);
    set(CUBLASLT_MATMUL_DESC_FAST_ACCUM,
        static_cast<std::int8_t>(gemm.problem.accumulate == Accumulate::fast));
  }
  if (gemm.problem.bias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, buffers.bias);
    set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, data_type(gemm.problem.bias_type()));
  }
  return operation;
}

// The largest power of two, up to 256, that divides the address.
std::uint32_t alignment_of(const void* pointer) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(pointer)) | 256U;
  return bits & -bits;
}

Shared<cublasLtMatmulPreference_t> make_preference(const GemmProblem& problem, const GemmBuffers& example) {
  cublasLtMatmulPreference_t created = nullptr;
  check(lt().MatmulPreferenceCreate(&created), "setting up the search");
  Shared<cublasLtMatmulPreference_t> preference(created, lt().MatmulPreferenceDestroy);
  const auto set = [&]<class T>(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    check(lt().MatmulPreferenceSetAttribute(created, attribute, &value, sizeof(T)), "setting up the search");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  // The other schemes round partial sums to the output's type.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      problem.batch_invariant ? CUBLASLT_REDUCTION_SCHEME_NONE : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(example.w));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(example.x));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(example.out));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(example.out));
  return preference;
}

// A setting that the algorithm lacks reads as 0.
template <class T = std::int32_t>
T setting(const cublasLtMatmulAlgo_t& algorithm, cublasLtMatmulAlgoConfigAttributes_t attribute) {
  T value = 0;
  std::size_t written = 0;
  lt().MatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof(T), &written);
  return value;
}

bool splits_k(const cublasLtMatmulAlgo_t& algorithm) {
  const int splits = setting(algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
  return splits != 0 && splits != 1;
}

// Tiles, stages and clusters go by the numbers of their enumerators in cublasLt.h.
std::string algorithm_name(const cublasLtMatmulAlgo_t& algorithm) {
  std::string name = fmt::format("algo{}_tile{}", setting(algorithm, CUBLASLT_ALGO_CONFIG_ID),
                                 setting(algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID));
  const auto append = [&](const char* label, int value) {
    if (value != 0) name += fmt::format("_{}{}", label, value);
  };
  append("stages", setting(algorithm, CUBLASLT_ALGO_CONFIG_STAGES_ID));
  append("cluster", setting<std::uint16_t>(algorithm, CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID));
  append("swizzle", setting(algorithm, CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING));
  append("option", setting(algorithm, CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION));
  if (splits_k(algorithm)) append("split", setting(algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM));
  return name;
}

}  // namespace

struct CublasLt::Context {
  DeviceBuffer workspace{kWorkspaceBytes};
  Shared<cublasLtHandle_t> handle;

  Context() {
    cublasLtHandle_t created = nullptr;
    check(lt().Create(&created), "starting");
    handle = {created, lt().Destroy};
  }
};

namespace {

Launch gemm_closure(const std::shared_ptr<CublasLt::Context>& context, const Description& gemm,
                    const cublasLtMatmulAlgo_t& algorithm, const GemmBuffers& buffers) {
  return [=, operation = make_operation(gemm, buffers)](cudaStream_t stream) {
    const float one = 1;
    const float zero = 0;
    check(lt().Matmul(context->handle.get(), operation.get(), &one, buffers.w, gemm.w.get(), buffers.x,
                      gemm.x.get(), &zero, buffers.out, gemm.out.get(), buffers.out, gemm.out.get(),
                      &algorithm, context->workspace.data(), kWorkspaceBytes, stream),
          "launching a GEMM");
  };
}

std::string known_refusal(const GemmProblem& problem, bool scaled) {
  if (problem.m == 0 || problem.n == 0 || problem.k == 0) return "cuBLASLt takes no empty problem";
  const std::string refusal = scaled ? cublaslt_refusal(problem) : "";
  return refusal.empty() ? lt().failure : refusal;
}

}  // namespace

std::string cublaslt_version() {
  if (!lt().failure.empty()) return "";
  const std::size_t version = lt().GetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

CublasLtOffer CublasLt::offer(const GemmProblem& problem, const GemmBuffers& example,
                              std::optional<WideType> wide_operands) {
  CublasLtOffer offer{.refusal = known_refusal(problem, !wide_operands)};
  if (!offer.refusal.empty()) return offer;
  if (!context_) context_ = std::make_shared<Context>();

  const Description gemm = describe(problem, wide_operands);
  std::array<cublasLtMatmulHeuristicResult_t, kCandidatesAsked> results{};
  int count = 0;
  const cublasStatus_t status = lt().MatmulAlgoGetHeuristic(
      context_->handle.get(), make_operation(gemm, example).get(), gemm.w.get(), gemm.x.get(), gemm.out.get(),
      gemm.out.get(), make_preference(problem, example).get(), kCandidatesAsked, results.data(), &count);
  // The library gives either status for a combination that it lacks.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) {
    return {.refusal =
                fmt::format("cuBLASLt declines this problem on this GPU: {}", lt().GetStatusString(status))};
  }
  check(status, "searching for algorithms");

  for (int index = 0; index < count; ++index) {
    const cublasLtMatmulAlgo_t& algorithm = results[index].algo;
    if (results[index].state != CUBLAS_STATUS_SUCCESS) continue;
    if (problem.batch_invariant && splits_k(algorithm)) continue;
    offer.candidates.push_back(
        {algorithm_name(algorithm), [context = context_, gemm, algorithm](const GemmBuffers& buffers) {
           return gemm_closure(context, gemm, algorithm, buffers);
         }});
  }
  if (offer.candidates.empty()) offer.refusal = "cuBLASLt has no algorithm for this problem on this GPU";
  return offer;
}

}  // namespace fp8bench
