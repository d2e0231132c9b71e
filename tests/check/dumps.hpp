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

inline TensorMap with(TensorMap tensors, const std::string& name, const OwnedTensor& tensor) {
  tensors[name] = tensor;
  return tensors;
}

inline TensorMap without(TensorMap tensors, const std::string& name) {
  tensors.erase(name);
  return tensors;
}

}  // namespace fp8bench::test
