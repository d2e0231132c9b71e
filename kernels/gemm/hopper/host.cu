#include <string>

#include "kernels/driver_function.hpp"
#include "kernels/gemm/hopper/host.hpp"

namespace fp8bench::hopper {

CUtensorMap tensor_map(const Matrix& matrix, int box_rows, int box_columns, bool swizzled) {
  static const auto encode = driver_function<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled");
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.columns), static_cast<cuuint64_t>(matrix.rows)};
  const cuuint64_t stride_bytes = matrix.stride * matrix.element_bytes;
  const cuuint32_t box[] = {static_cast<cuuint32_t>(box_columns), static_cast<cuuint32_t>(box_rows)};
  const cuuint32_t steps[] = {1, 1};
  const CUtensorMapDataType type = matrix.element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                   : matrix.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                               : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  CUtensorMap map;
  const CUresult status = encode(
      &map, type, 2, const_cast<void*>(matrix.data), sizes, &stride_bytes, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
      matrix.wide_fetches ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw CudaError("CUDA error " + std::to_string(status) + " while making a tensor map");
  return map;
}

OperandMaps operand_maps(const Operand& operand, const void* data, int box_rows) {
  const int bytes = bytes_of(operand.type);
  const Matrix matrix{data, 1, operand.batches * operand.rows, operand.columns * bytes,
                      operand.strides.row * bytes};
  const auto last_rows = static_cast<int>((operand.rows - 1) % box_rows + 1);
  return {tensor_map(matrix, box_rows, kTileK, true), tensor_map(matrix, last_rows, kTileK, true)};
}

}  // namespace fp8bench::hopper
