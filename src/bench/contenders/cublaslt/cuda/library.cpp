// cuBLASLt is column-major, so it computes the transpose of our product: its A is w, transposed, its B is x,
// and its m is our N.
#include "bench/contenders/cublaslt/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "bench/contenders/cublaslt/cuda/functions.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/device/cuda/resources.hpp"

namespace fp8bench {
namespace {

constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{64} << 20;
constexpr int kCandidatesAsked = 16;
constexpr int kMostAlgorithms = 256;

static_assert(kNoReduction == CUBLASLT_REDUCTION_SCHEME_NONE &&
              kFp32Reduction == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);

const CublasLtLibrary& lt() { return cublaslt_library(); }

void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw CudaError(fmt::format("cuBLASLt error while {}: {}", doing, lt().GetStatusString(status)));
  }
}

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

cudaDataType data_type(Element type) {
  switch (type) {
    case Element::bf16: return CUDA_R_16BF;
    case Element::fp16: return CUDA_R_16F;
    case Element::e4m3: return CUDA_R_8F_E4M3;
    case Element::e5m2: return CUDA_R_8F_E5M2;
    default: return CUDA_R_32F;
  }
}

cublasLtMatmulMatrixScale_t scale_mode(const Scaling& scaling) {
  if (scaling == kPerTensor) return CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  if (scaling == kPerRow) return CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  if (scaling == kPerGroup) return CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  if (scaling == kPerBlock) return CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
  throw std::logic_error("cuBLASLt has no mode for these scales");
}

Shared<cublasLtMatrixLayout_t> make_layout(const Operand& operand) {
  cublasLtMatrixLayout_t created = nullptr;
  check(lt().MatrixLayoutCreate(&created, data_type(operand.type), operand.columns, operand.rows,
                                operand.strides.row),
        "describing a matrix");
  Shared<cublasLtMatrixLayout_t> layout(created, lt().MatrixLayoutDestroy);
  if (operand.batches == 1) return layout;
  const auto set = [&]<class T>(cublasLtMatrixLayoutAttribute_t attribute, T value) {
    check(lt().MatrixLayoutSetAttribute(created, attribute, &value, sizeof(T)), "describing a batch");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(operand.batches));
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, operand.strides.batch);
  return layout;
}

// All that the library is told of a GEMM, apart from its buffers.
struct Description {
  Product problem;
  Shared<cublasLtMatrixLayout_t> w = make_layout(problem.w);
  Shared<cublasLtMatrixLayout_t> x = make_layout(problem.x);
  Shared<cublasLtMatrixLayout_t> out = make_layout(problem.out);
};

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
  if (gemm.problem.is_fp8()) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scale_mode(gemm.problem.w.scaling));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scale_mode(gemm.problem.x.scaling));
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, buffers.w_scales);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, buffers.x_scales);
    set(CUBLASLT_MATMUL_DESC_FAST_ACCUM,
        static_cast<std::int8_t>(gemm.problem.accumulate == Accumulate::fast));
  }
  if (gemm.problem.bias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, buffers.bias);
    set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, data_type(bias_of(gemm.problem).type));
  }
  return operation;
}

// The largest power of two, up to 256, that divides the address.
std::uint32_t alignment_of(const void* pointer) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(pointer)) | 256U;
  return bits & -bits;
}

Shared<cublasLtMatmulPreference_t> make_preference(const Product& problem, const GemmBuffers& example) {
  cublasLtMatmulPreference_t created = nullptr;
  check(lt().MatmulPreferenceCreate(&created), "setting up the search");
  Shared<cublasLtMatmulPreference_t> preference(created, lt().MatmulPreferenceDestroy);
  const auto set = [&]<class T>(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    check(lt().MatmulPreferenceSetAttribute(created, attribute, &value, sizeof(T)), "setting up the search");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      problem.batch_invariant ? CUBLASLT_REDUCTION_SCHEME_NONE : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(example.w));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(example.x));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(example.out));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(example.out));
  return preference;
}

// Calls `visit(attribute, value)` for each setting but the algorithm's id, with a value of the library's
// type.
template <class Visit>
void for_each_setting(CublasLtConfig& config, const Visit& visit) {
  const auto narrow = [&](cublasLtMatmulAlgoConfigAttributes_t attribute, int& setting) {
    auto value = static_cast<std::uint16_t>(setting);
    visit(attribute, value);
    setting = value;
  };
  visit(CUBLASLT_ALGO_CONFIG_TILE_ID, config.tile);
  visit(CUBLASLT_ALGO_CONFIG_STAGES_ID, config.stages);
  narrow(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, config.cluster);
  visit(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, config.swizzle);
  visit(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, config.option);
  visit(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, config.splits);
  visit(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, config.reduction);
  narrow(CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, config.inner_shape);
}

// A setting that the algorithm lacks keeps its default.
CublasLtConfig config_of(const cublasLtMatmulAlgo_t& algorithm) {
  const auto get = [&](cublasLtMatmulAlgoConfigAttributes_t attribute, auto& value) {
    std::size_t written = 0;
    lt().MatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof(value), &written);
  };
  CublasLtConfig config;
  get(CUBLASLT_ALGO_CONFIG_ID, config.algo);
  for_each_setting(config, get);
  if (config.splits == 0) config.splits = 1;
  if (config.splits == 1) config.reduction = kNoReduction;
  return config;
}

// The values that the algorithm lists for a capability, or just 0.
std::vector<int> capability(const cublasLtMatmulAlgo_t& algorithm,
                            cublasLtMatmulAlgoCapAttributes_t attribute) {
  std::size_t bytes = 0;
  lt().MatmulAlgoCapGetAttribute(&algorithm, attribute, nullptr, 0, &bytes);
  std::vector<int> values(std::max<std::size_t>(bytes / sizeof(int), 1));
  lt().MatmulAlgoCapGetAttribute(&algorithm, attribute, values.data(), values.size() * sizeof(int), &bytes);
  return values;
}

std::string known_refusal(const Product& problem) {
  if (problem.m() == 0 || problem.n() == 0 || problem.k() == 0) return "cuBLASLt takes no empty problem";
  const std::string refusal = problem.is_fp8() ? cublaslt_refusal(problem) : "";
  return refusal.empty() ? lt().failure : refusal;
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

class DescribedGemm : public CublasLtGemm {
 public:
  DescribedGemm(std::shared_ptr<CublasLt::Context> context, Description gemm, const GemmBuffers& example)
      : context_(std::move(context)), gemm_(std::move(gemm)), operation_(make_operation(gemm_, example)) {}

  // Returns the library's refusal, if any.
  std::string ask_heuristic(const GemmBuffers& example) {
    std::array<cublasLtMatmulHeuristicResult_t, kCandidatesAsked> results{};
    int count = 0;
    const cublasStatus_t status = lt().MatmulAlgoGetHeuristic(
        handle(), operation_.get(), gemm_.w.get(), gemm_.x.get(), gemm_.out.get(), gemm_.out.get(),
        make_preference(gemm_.problem, example).get(), kCandidatesAsked, results.data(), &count);
    // The library gives either status for a combination that it lacks.
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE)
      return fmt::format("cuBLASLt declines this problem on this GPU: {}", lt().GetStatusString(status));
    check(status, "searching for algorithms");
    for (const cublasLtMatmulHeuristicResult_t& result : std::span(results).first(count)) {
      const CublasLtConfig config = config_of(result.algo);
      if (result.state != CUBLAS_STATUS_SUCCESS || !may_use(config)) continue;
      if (suggested_algorithms_.emplace(config, result.algo).second) suggested_.push_back(config);
    }
    return suggested_.empty() ? "cuBLASLt has no algorithm for this problem on this GPU" : "";
  }

  [[nodiscard]] std::vector<CublasLtConfig> suggested() const override { return suggested_; }

  [[nodiscard]] std::vector<CublasLtFamily> families() const override {
    std::array<int, kMostAlgorithms> ids{};
    int count = 0;
    lt().MatmulAlgoGetIds(handle(), CUBLAS_COMPUTE_32F, CUDA_R_32F, data_type(gemm_.problem.w.type),
                          data_type(gemm_.problem.x.type), out_type(), out_type(), kMostAlgorithms,
                          ids.data(), &count);
    std::vector<CublasLtFamily> families;
    for (const int id : std::span(ids).first(count)) {
      const std::optional<cublasLtMatmulAlgo_t> algorithm = initial(id);
      if (!algorithm) continue;
      families.push_back({id, capability(*algorithm, CUBLASLT_ALGO_CAP_TILE_IDS),
                          capability(*algorithm, CUBLASLT_ALGO_CAP_STAGES_IDS),
                          capability(*algorithm, CUBLASLT_ALGO_CAP_CUSTOM_OPTION_MAX).front()});
    }
    return families;
  }

  [[nodiscard]] bool accepts(const CublasLtConfig& config) const override {
    if (suggested_algorithms_.contains(config)) return true;
    const std::optional<cublasLtMatmulAlgo_t> algorithm = algorithm_of(config);
    cublasLtMatmulHeuristicResult_t result{};
    return algorithm && may_use(config) &&
           lt().MatmulAlgoCheck(handle(), operation_.get(), gemm_.w.get(), gemm_.x.get(), gemm_.out.get(),
                                gemm_.out.get(), &*algorithm, &result) == CUBLAS_STATUS_SUCCESS &&
           result.workspaceSize <= kWorkspaceBytes;
  }

  [[nodiscard]] Launch bind(const CublasLtConfig& config, const GemmBuffers& buffers) const override {
    const std::optional<cublasLtMatmulAlgo_t> found = algorithm_of(config);
    if (!found) throw CudaError("cuBLASLt has no " + config_name(config));
    return [context = context_, gemm = gemm_, algorithm = *found, buffers,
            operation = make_operation(gemm_, buffers)](cudaStream_t stream) {
      const float one = 1;
      const float zero = 0;
      check(lt().Matmul(context->handle.get(), operation.get(), &one, buffers.w, gemm.w.get(), buffers.x,
                        gemm.x.get(), &zero, buffers.out, gemm.out.get(), buffers.out, gemm.out.get(),
                        &algorithm, context->workspace.data(), kWorkspaceBytes, stream),
            "launching a GEMM");
    };
  }

 private:
  [[nodiscard]] cublasLtHandle_t handle() const { return context_->handle.get(); }
  [[nodiscard]] cudaDataType out_type() const { return data_type(gemm_.problem.out.type); }

  [[nodiscard]] bool may_use(const CublasLtConfig& config) const {
    if (config.splits == 1) return true;
    return !gemm_.problem.batch_invariant &&
           (config.reduction == kFp32Reduction || config.reduction == kNoReduction);
  }

  [[nodiscard]] std::optional<cublasLtMatmulAlgo_t> initial(int id) const {
    cublasLtMatmulAlgo_t algorithm{};
    const cublasStatus_t status =
        lt().MatmulAlgoInit(handle(), CUBLAS_COMPUTE_32F, CUDA_R_32F, data_type(gemm_.problem.w.type),
                            data_type(gemm_.problem.x.type), out_type(), out_type(), id, &algorithm);
    return status == CUBLAS_STATUS_SUCCESS ? std::optional(algorithm) : std::nullopt;
  }

  [[nodiscard]] std::optional<cublasLtMatmulAlgo_t> algorithm_of(CublasLtConfig config) const {
    if (suggested_algorithms_.contains(config)) return suggested_algorithms_.at(config);
    std::optional<cublasLtMatmulAlgo_t> algorithm = initial(config.algo);
    for_each_setting(config, [&](cublasLtMatmulAlgoConfigAttributes_t attribute, auto& value) {
      if (algorithm && lt().MatmulAlgoConfigSetAttribute(&*algorithm, attribute, &value, sizeof(value)) !=
                           CUBLAS_STATUS_SUCCESS) {
        algorithm.reset();
      }
    });
    return algorithm;
  }

  std::shared_ptr<CublasLt::Context> context_;
  Description gemm_;
  Shared<cublasLtMatmulDesc_t> operation_;  // on the example's buffers
  std::vector<CublasLtConfig> suggested_;
  std::map<CublasLtConfig, cublasLtMatmulAlgo_t> suggested_algorithms_;
};

}  // namespace

std::string cublaslt_version() {
  if (!lt().failure.empty()) return "";
  const std::size_t version = lt().GetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

CublasLtOffer CublasLt::offer(const Product& problem, const GemmBuffers& example) {
  std::string refusal = known_refusal(problem);
  if (!refusal.empty()) return {.refusal = refusal};
  if (!context_) context_ = std::make_shared<Context>();
  const auto gemm = std::make_shared<DescribedGemm>(context_, Description{problem}, example);
  refusal = gemm->ask_heuristic(example);
  return {refusal.empty() ? gemm : nullptr, refusal};
}

}  // namespace fp8bench
