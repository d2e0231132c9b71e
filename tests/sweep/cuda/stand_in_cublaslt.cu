// A slow cuBLASLt with the modes that an H100's lacks: MXFP8, and groups. It follows the library's manual,
// and shares no code with the program. With STAND_IN_FAULT set, its grouped GEMM gives every group the first
// one's weights.
#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>

namespace {

constexpr int kScaleForEachGroup = 6;

struct Attributes {
  std::map<int, std::uint64_t> values;

  cublasStatus_t set(int attribute, const void* value, std::size_t bytes) {
    std::memcpy(&values[attribute], value, std::min(bytes, sizeof(std::uint64_t)));
    return CUBLAS_STATUS_SUCCESS;
  }
  template <class T = int>
  [[nodiscard]] T get(int attribute) const {
    T value{};
    if (values.contains(attribute)) std::memcpy(&value, &values.at(attribute), sizeof value);
    return value;
  }
};

// Column by column. With groups, the sizes are in arrays on the GPU.
struct Layout {
  cudaDataType type;
  int rows, columns, stride;
  int groups = 0;
  const int *group_rows, *group_columns, *group_strides;
  bool batched = false;
};

struct Matrix {
  Layout layout;
  const void* data;
  const void* scales;
  int scale_mode;

  __device__ Matrix of_group(int group) const {
    if (layout.groups == 0) return *this;
    const auto pick = [&](const void* array) {
      return array == nullptr ? nullptr : static_cast<const void* const*>(array)[group];
    };
    return {{layout.type, layout.group_rows[group], layout.group_columns[group], layout.group_strides[group]},
            pick(data),
            pick(scales),
            scale_mode};
  }

  __device__ double at(int row, int column) const {
    const auto byte = static_cast<const __nv_fp8_storage_t*>(data)[int64_t{column} * layout.stride + row];
    const double value =
        __half2float(__nv_cvt_fp8_to_halfraw(byte, layout.type == CUDA_R_8F_E4M3 ? __NV_E4M3 : __NV_E5M2));
    if (scale_mode != CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0)
      return value * *static_cast<const float*>(scales);
    const int tile = column / 128 * ((layout.rows + 127) / 128) + row / 128;
    const int place = column % 32 * 16 + column % 128 / 32 * 4 + row % 128 / 32;
    return ldexp(value, static_cast<const std::uint8_t*>(scales)[tile * 512 + place] - 127);
  }
};

__global__ void multiply(Matrix all_a, Matrix all_b, Matrix all_d, bool faulty) {
  const int group = static_cast<int>(blockIdx.y);
  const Matrix a = all_a.of_group(faulty ? 0 : group), b = all_b.of_group(group), d = all_d.of_group(group);
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < d.layout.rows * d.layout.columns;
       at += gridDim.x * blockDim.x) {
    const int row = at % d.layout.rows, column = at / d.layout.rows;
    double sum = 0;
    for (int k = 0; k < a.layout.rows; ++k) sum += a.at(k, row) * b.at(k, column);
    void* out = const_cast<void*>(d.data);
    if (d.layout.type == CUDA_R_32F) {
      static_cast<float*>(out)[column * d.layout.stride + row] = static_cast<float>(sum);
    } else {
      static_cast<__nv_bfloat16*>(out)[column * d.layout.stride + row] = __double2bfloat16(sum);
    }
  }
}

Attributes& attributes(void* handle) { return *static_cast<Attributes*>(handle); }
Layout& layout(cublasLtMatrixLayout_t handle) { return *reinterpret_cast<Layout*>(handle); }

template <class Handle, class Object>
cublasStatus_t create(Handle* handle, const Object& object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object>
cublasStatus_t destroy(Object& object) {
  delete &object;
  return CUBLAS_STATUS_SUCCESS;
}

bool supports(const Attributes& gemm, const Layout& a, const Layout& d) {
  const int mode = gemm.get(CUBLASLT_MATMUL_DESC_A_SCALE_MODE);
  const bool is_mx = mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  const bool on_device = gemm.get(CUBLASLT_MATMUL_DESC_POINTER_MODE) == CUBLASLT_POINTER_MODE_DEVICE;
  return (a.type == CUDA_R_8F_E4M3 || a.type == CUDA_R_8F_E5M2) && d.type != CUDA_R_16F && !a.batched &&
         (is_mx ? gemm.get(CUBLASLT_MATMUL_DESC_FAST_ACCUM) == 0 && a.rows % 32 == 0
                : mode == (a.groups > 0 ? kScaleForEachGroup : CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F)) &&
         mode == gemm.get(CUBLASLT_MATMUL_DESC_B_SCALE_MODE) && on_device == (a.groups > 0) &&
         gemm.get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T &&
         gemm.get(CUBLASLT_MATMUL_DESC_EPILOGUE) == 0 &&
         gemm.get<void*>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER) != nullptr;
}

}  // namespace

extern "C" {

std::size_t cublasLtGetVersion() { return 130600; }
const char* cublasLtGetStatusString(cublasStatus_t) { return "the stand-in lacks this"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, Attributes()); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(attributes(handle)); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t, cudaDataType) {
  return create(handle, Attributes());
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) { return destroy(attributes(handle)); }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t name, const void* value,
                                              std::size_t bytes) {
  return attributes(handle).set(name, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) {
  return create(handle, Attributes());
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return destroy(attributes(handle));
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, std::size_t bytes) {
  return attributes(handle).set(name, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns, std::int64_t stride) {
  return create(handle,
                Layout{type, static_cast<int>(rows), static_cast<int>(columns), static_cast<int>(stride)});
}
cublasStatus_t cublasLtGroupedMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type,
                                                 int groups, const void* rows, const void* columns,
                                                 const void* strides) {
  return create(handle, Layout{type, 0, 0, 0, groups, static_cast<const int*>(rows),
                               static_cast<const int*>(columns), static_cast<const int*>(strides)});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) { return destroy(layout(handle)); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t, const void*, std::size_t) {
  layout(handle).batched = true;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t gemm,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
  *results = {};
  *count = 1;
  return supports(attributes(gemm), layout(a), layout(d)) ? CUBLAS_STATUS_SUCCESS
                                                          : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t handle, const void*, const void* a,
                              cublasLtMatrixLayout_t of_a, const void* b, cublasLtMatrixLayout_t of_b,
                              const void*, const void*, cublasLtMatrixLayout_t, void* d,
                              cublasLtMatrixLayout_t of_d, const cublasLtMatmulAlgo_t*, void*, std::size_t,
                              cudaStream_t stream) {
  const Attributes& gemm = attributes(handle);
  const int mode = gemm.get(CUBLASLT_MATMUL_DESC_A_SCALE_MODE);
  multiply<<<dim3(64, std::max(layout(of_a).groups, 1)), 128, 0, stream>>>(
      {layout(of_a), a, gemm.get<void*>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER), mode},
      {layout(of_b), b, gemm.get<void*>(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER), mode}, {layout(of_d), d},
      std::getenv("STAND_IN_FAULT") != nullptr);
  return cudaGetLastError() == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

// It has one algorithm, without settings.
#define LACKS(name, ...) \
  cublasStatus_t cublasLtMatmulAlgo##name(__VA_ARGS__) { return CUBLAS_STATUS_NOT_SUPPORTED; }
LACKS(CapGetAttribute, const cublasLtMatmulAlgo_t*, cublasLtMatmulAlgoCapAttributes_t, void*, std::size_t,
      std::size_t*)
LACKS(Check, cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t*,
      cublasLtMatmulHeuristicResult_t*)
LACKS(ConfigGetAttribute, const cublasLtMatmulAlgo_t*, cublasLtMatmulAlgoConfigAttributes_t, void*,
      std::size_t, std::size_t*)
LACKS(ConfigSetAttribute, cublasLtMatmulAlgo_t*, cublasLtMatmulAlgoConfigAttributes_t, const void*,
      std::size_t)
LACKS(GetIds, cublasLtHandle_t, cublasComputeType_t, cudaDataType, cudaDataType, cudaDataType, cudaDataType,
      cudaDataType, int, int*, int*)
LACKS(Init, cublasLtHandle_t, cublasComputeType_t, cudaDataType, cudaDataType, cudaDataType, cudaDataType,
      cudaDataType, int, cublasLtMatmulAlgo_t*)

}  // extern "C"
