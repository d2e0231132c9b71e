#include "ops/tensors.hpp"

#include "numerics/model/slices.hpp"

namespace fp8bench {

Matrix stacked(const Operand& operand, const void* data) {
  Matrix all = view_of(operand, data);
  const bool is_shared = operand.strides.batch == 0 && all.size() > 0;
  (all.column_stride > std::max<int64_t>(all.row_stride, 1) ? all.columns : all.rows) *=
      is_shared ? 1 : operand.batches;
  return all;
}

std::vector<int64_t> BoundTensor::shape() const {
  const std::vector all{operand.batches, operand.rows, operand.columns};
  return {all.end() - rank, all.end()};
}

std::vector<int64_t> BoundTensor::strides() const {
  const std::vector all{operand.strides.batch, operand.strides.row, operand.strides.column};
  return {all.end() - rank, all.end()};
}

Tensors host_tensors(const std::vector<TensorSpec>& specs) {
  Tensors tensors;
  std::vector<std::string> notes;
  for (const TensorSpec& spec : specs) {
    tensors.memory.push_back(host_backend().allocate(bytes_spanned(stacked(spec.operand))));
    tensors.bound[spec.name] = spec.at(tensors.memory.back().get());
    if (spec.fill) spec.fill(host_backend(), tensors, notes);
  }
  return tensors;
}

}  // namespace fp8bench
