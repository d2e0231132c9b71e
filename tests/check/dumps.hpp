// Recorded dumps, edits of them, and their verdicts.
#pragma once

#include <functional>

#include "commands/check/check.hpp"
#include "formats/weights/views.hpp"
#include "support/paths.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {

inline TensorMap recorded(const std::string& name) {
  return copy_of(SafetensorsFile(source_path("tests/data/dumps/" + name + ".safetensors")));
}

inline Row judged(const TensorMap& tensors, const Metadata& flags = {}, const Metadata& metadata = {}) {
  const std::string content = file_content(tensors, metadata);
  const SafetensorsFile file = in_memory(content);
  return FileCheck(file, flags).judge(host_backend());
}

inline Matrix view(OwnedTensor& tensor) { return matrix_of({"", tensor.dtype, tensor.shape, tensor.bytes}); }

using Edit = std::function<float(int64_t row, int64_t column, float value)>;

inline TensorMap edited(TensorMap tensors, const std::string& name, const Edit& edit) {
  const Matrix matrix = view(tensors.at(name));
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      matrix.set(row, column, edit(row, column, matrix.at(row, column)));
    }
  }
  return tensors;
}

// What lies outside the tensor is filled with NaN.
inline OwnedTensor rearranged(const OwnedTensor& tensor, int64_t rows, int64_t columns, bool transposes) {
  OwnedTensor result = filled(tensor.dtype, {rows, columns}, 0xFF);
  const int64_t width = std::ssize(result.bytes) / (rows * columns);
  for (int64_t at = 0; at < rows * columns; ++at) {
    const int64_t row = transposes ? at % columns : at / columns;
    const int64_t column = transposes ? at / columns : at % columns;
    if (row >= tensor.shape[0] || column >= tensor.shape[1]) continue;
    std::copy_n(&tensor.bytes[(row * tensor.shape[1] + column) * width], width, &result.bytes[at * width]);
  }
  return result;
}

inline OwnedTensor turned(const OwnedTensor& tensor) {
  return rearranged(tensor, tensor.shape[1], tensor.shape[0], true);
}

inline TensorMap with(TensorMap tensors, const std::string& name, const OwnedTensor& tensor) {
  tensors[name] = tensor;
  return tensors;
}

inline TensorMap without(TensorMap tensors, const std::string& name) {
  tensors.erase(name);
  return tensors;
}

}  // namespace fp8bench::test
