#include "bench/contenders/cublaslt/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "bench/contenders/cublaslt/cuda/description.hpp"
#include "bench/contenders/cublaslt/cuda/functions.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/device/cuda/resources.hpp"

namespace fp8bench {
namespace {

using namespace cublaslt;  // NOLINT(google-build-using-namespace)

constexpr int kCandidatesAsked = 16;
constexpr int kMostAlgorithms = 256;

static_assert(kNoReduction == CUBLASLT_REDUCTION_SCHEME_NONE &&
              kFp32Reduction == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);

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

std::string known_refusal(const Product& problem, bool grouped) {
  if (grouped && (lt().GroupedMatrixLayoutCreate == nullptr || problem.bias))
    return "this cuBLASLt has no such grouped GEMM";
  if (problem.m() == 0 || problem.n() == 0 || problem.k() == 0) return "cuBLASLt takes no empty problem";
  const std::string refusal = problem.is_fp8() ? cublaslt_refusal(problem, grouped) : "";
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
    cuda_check(cudaMemset(workspace.data(), 0, kWorkspaceBytes), "clearing cuBLASLt's workspace");
  }
};

namespace {

class DescribedGemm : public CublasLtGemm {
 public:
  DescribedGemm(std::shared_ptr<CublasLt::Context> context, Description gemm,
                const std::vector<GemmBuffers>& examples)
      : context_(std::move(context)), gemm_(std::move(gemm)), operation_(gemm_, examples) {}

  // Returns the library's refusal, if any.
  std::string ask_heuristic(const GemmBuffers& example) {
    std::array<cublasLtMatmulHeuristicResult_t, kCandidatesAsked> results{};
    int count = 0;
    const cublasStatus_t status = lt().MatmulAlgoGetHeuristic(
        handle(), operation_.handle.get(), gemm_.w.get(), gemm_.x.get(), gemm_.c.get(), gemm_.out.get(),
        make_preference(gemm_, example).get(), kCandidatesAsked, results.data(), &count);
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
                          data_type(gemm_.problem.x.type), c_type(), out_type(), kMostAlgorithms, ids.data(),
                          &count);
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
    return algorithm && may_use(config) && !may_hang(gemm_.problem, config) &&
           lt().MatmulAlgoCheck(handle(), operation_.handle.get(), gemm_.w.get(), gemm_.x.get(),
                                gemm_.c.get(), gemm_.out.get(), &*algorithm,
                                &result) == CUBLAS_STATUS_SUCCESS &&
           result.workspaceSize <= kWorkspaceBytes;
  }

  [[nodiscard]] Launch bind(const CublasLtConfig& config,
                            const std::vector<GemmBuffers>& groups) const override {
    const std::optional<cublasLtMatmulAlgo_t> found = algorithm_of(config);
    if (!found) throw CudaError("cuBLASLt has no " + config_name(config));
    return [context = context_, gemm = gemm_, algorithm = *found,
            operation = cublaslt::Operation(gemm_, groups)](cudaStream_t stream) {
      const GemmBuffers& buffers = operation.buffers;
      check(lt().Matmul(context->handle.get(), operation.handle.get(), operation.one, buffers.w, gemm.w.get(),
                        buffers.x, gemm.x.get(), operation.beta, buffers.c, gemm.c.get(), buffers.out,
                        gemm.out.get(), &algorithm, context->workspace.data(), kWorkspaceBytes, stream),
            "launching a GEMM");
    };
  }

 private:
  [[nodiscard]] cublasLtHandle_t handle() const { return context_->handle.get(); }
  [[nodiscard]] cudaDataType c_type() const { return data_type(c_of(gemm_.problem).type); }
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
                            data_type(gemm_.problem.x.type), c_type(), out_type(), id, &algorithm);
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
  cublaslt::Operation operation_;  // on the example's buffers
  std::vector<CublasLtConfig> suggested_;
  std::map<CublasLtConfig, cublasLtMatmulAlgo_t> suggested_algorithms_;
};

}  // namespace

std::string cublaslt_version() {
  if (!lt().failure.empty()) return "";
  const std::size_t version = lt().GetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

CublasLtOffer CublasLt::offer(const std::vector<CublasLtCall>& groups) {
  std::vector<GemmBuffers> examples;
  for (const CublasLtCall& group : groups) {
    if (std::string refusal = known_refusal(group.problem, groups.size() > 1); !refusal.empty())
      return {.refusal = refusal};
    examples.push_back(group.example);
  }
  // A grouped GEMM keeps state in its workspace, which other GEMMs must not have written.
  std::shared_ptr<Context>& context = groups.size() > 1 ? grouped_context_ : context_;
  if (!context) context = std::make_shared<Context>();
  const auto gemm = std::make_shared<DescribedGemm>(context, Description(groups), examples);
  const std::string refusal = gemm->ask_heuristic(examples.front());
  return {refusal.empty() ? gemm : nullptr, refusal};
}

}  // namespace fp8bench
