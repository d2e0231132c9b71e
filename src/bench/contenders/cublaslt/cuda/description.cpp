#include "bench/contenders/cublaslt/cuda/description.hpp"

#include <fmt/format.h>

#include "bench/device/cuda/resources.hpp"

namespace fp8bench::cublaslt {
namespace {

// By their numbers in the header of cuBLAS 13.2 and later.
constexpr int kScaleForEachGroup = 6;
constexpr int kMeanK = 13, kMeanRows = 14, kMeanColumns = 15;

constexpr std::array kOneAndZero{1.0F, 0.0F};

std::int32_t scale_mode(const Operand& operand, int groups) {
  const Scaling& scaling = operand.scaling;
  if (scaling == kPerTensor) return groups > 1 ? kScaleForEachGroup : CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
  if (scaling == kPerRow) return CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  if (scaling == kPerGroup) return CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  if (scaling == kPerBlock) return CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
  if (operand.has_tiled_scales()) return CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  throw std::logic_error("cuBLASLt has no mode for these scales");
}

template <class T>
std::shared_ptr<T> on_gpu(const std::vector<T>& values) {
  const auto buffer = std::make_shared<DeviceBuffer>(values.size() * sizeof(T));
  upload(buffer->template data<T>(), values);
  return {buffer, buffer->template data<T>()};
}

Shared<cublasLtMatrixLayout_t> grouped_layout(const std::vector<CublasLtCall>& calls,
                                              Operand Product::*which) {
  const std::size_t groups = calls.size();
  std::vector<std::int32_t> sizes(3 * groups);
  for (std::size_t group = 0; group < groups; ++group) {
    const Operand& operand = calls[group].problem.*which;
    sizes[group] = static_cast<std::int32_t>(operand.columns);
    sizes[groups + group] = static_cast<std::int32_t>(operand.rows);
    sizes[2 * groups + group] = static_cast<std::int32_t>(operand.strides.row);
  }
  const std::shared_ptr<std::int32_t> arrays = on_gpu(sizes);
  cublasLtMatrixLayout_t created = nullptr;
  check(lt().GroupedMatrixLayoutCreate(&created, data_type((calls.front().problem.*which).type),
                                       static_cast<int>(groups), arrays.get(), arrays.get() + groups,
                                       arrays.get() + 2 * groups),
        "describing groups");
  return {created, [arrays](cublasLtMatrixLayout_t layout) { lt().MatrixLayoutDestroy(layout); }};
}

Shared<cublasLtMatrixLayout_t> layout_of(const Operand& operand) {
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

Shared<cublasLtMatrixLayout_t> make_layout(const std::vector<CublasLtCall>& calls, Operand Product::*which) {
  return calls.size() > 1 ? grouped_layout(calls, which) : layout_of(calls.front().problem.*which);
}

// The largest power of two, up to 256, that divides the address.
std::uint32_t alignment_of(const void* pointer) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(pointer)) | 256U;
  return bits & -bits;
}

}  // namespace

void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw CudaError(fmt::format("cuBLASLt error while {}: {}", doing, lt().GetStatusString(status)));
  }
}

cudaDataType data_type(Element type) {
  switch (type) {
    case Element::bf16: return CUDA_R_16BF;
    case Element::fp16: return CUDA_R_16F;
    case Element::e4m3: return CUDA_R_8F_E4M3;
    case Element::e5m2: return CUDA_R_8F_E5M2;
    default: return CUDA_R_32F;
  }
}

Description::Description(const std::vector<CublasLtCall>& calls)
    : problem(calls.front().problem),
      groups(static_cast<int>(calls.size())),
      w(make_layout(calls, &Product::w)),
      x(make_layout(calls, &Product::x)),
      out(make_layout(calls, &Product::out)),
      c(problem.has_fp8_output() ? layout_of(c_of(problem)) : out) {
  int64_t rows = 0;
  for (const CublasLtCall& call : calls) rows += call.problem.m();
  problem.x.rows = problem.out.rows = ceil_div(rows, groups);
}

Operation::Operation(const Description& gemm, const std::vector<GemmBuffers>& groups)
    : buffers(groups.front()), one(kOneAndZero.data()) {
  cublasLtMatmulDesc_t created = nullptr;
  check(lt().MatmulDescCreate(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describing a GEMM");
  handle = {created, lt().MatmulDescDestroy};
  const auto set = [&]<class T>(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(lt().MatmulDescSetAttribute(created, attribute, &value, sizeof(T)), "describing a GEMM");
  };
  if (gemm.groups > 1) {
    const auto gather = [&]<class T>(T* GemmBuffers::*member) {
      std::vector<T*> pointers(groups.size());
      std::ranges::transform(groups, pointers.begin(), member);
      const std::shared_ptr<T*> array = on_gpu(pointers);
      buffers.*member = reinterpret_cast<T*>(array.get());
      memory.push_back(array);
    };
    gather(&GemmBuffers::x);
    gather(&GemmBuffers::w);
    gather(&GemmBuffers::x_scales);
    gather(&GemmBuffers::w_scales);
    gather(&GemmBuffers::out);
    one = static_cast<const float*>(
        memory.emplace_back(on_gpu(std::vector(kOneAndZero.begin(), kOneAndZero.end()))).get());
    set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
  }
  const Product& problem = gemm.problem;
  beta = problem.adds ? one : one + 1;
  if (!problem.adds) buffers.c = problem.has_fp8_output() ? nullptr : buffers.out;
  if (problem.has_fp8_output()) set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, buffers.out_scale);
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N);
  if (problem.is_fp8()) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scale_mode(problem.w, gemm.groups));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scale_mode(problem.x, gemm.groups));
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, buffers.w_scales);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, buffers.x_scales);
    set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, static_cast<std::int8_t>(problem.accumulate == Accumulate::fast));
  }
  if (problem.bias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, buffers.bias);
    set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, data_type(bias_of(problem).type));
  }
}

Shared<cublasLtMatmulPreference_t> make_preference(const Description& gemm, const GemmBuffers& example) {
  const Product& problem = gemm.problem;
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
  if (gemm.groups == 1) return preference;
  // Hints to the heuristic, whose width has changed between releases. It works without them.
  for (const auto& [attribute, size] :
       {std::pair{kMeanK, problem.k()}, {kMeanRows, problem.n()}, {kMeanColumns, problem.m()}}) {
    for (const std::size_t bytes : {sizeof(std::uint32_t), sizeof size})
      lt().MatmulPreferenceSetAttribute(created, static_cast<cublasLtMatmulPreferenceAttributes_t>(attribute),
                                        &size, bytes);
  }
  return preference;
}

}  // namespace fp8bench::cublaslt
