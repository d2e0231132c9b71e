// Builds and edits small safetensors files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/tensors/safetensors.hpp"

namespace fp8bench::test {

struct OwnedTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<std::uint8_t> bytes;

  template <class T>
  [[nodiscard]] T* values() {
    return reinterpret_cast<T*>(bytes.data());
  }
};

using TensorMap = std::map<std::string, OwnedTensor>;

inline OwnedTensor filled(const std::string& dtype, const std::vector<int64_t>& shape,
                          std::uint8_t byte = 0) {
  const int64_t width = dtype.ends_with("64") ? 8 : dtype.ends_with("32") ? 4 : dtype.ends_with("16") ? 2 : 1;
  return {dtype, shape, std::vector<std::uint8_t>(Tensor{.shape = shape}.elements() * width, byte)};
}

inline OwnedTensor floats(const std::vector<int64_t>& shape, const std::vector<float>& values) {
  OwnedTensor tensor = filled("F32", shape);
  for (int64_t index = 0; index < std::ssize(tensor.bytes) / 4; ++index) {
    tensor.values<float>()[index] = values[index % values.size()];
  }
  return tensor;
}

inline TensorMap copy_of(const SafetensorsFile& file) {
  TensorMap tensors;
  for (const Tensor& tensor : file.tensors()) {
    tensors[tensor.name] = {tensor.dtype, tensor.shape, {tensor.bytes.begin(), tensor.bytes.end()}};
  }
  return tensors;
}

inline std::string file_content(const TensorMap& tensors, const Metadata& metadata = {}) {
  std::vector<Tensor> views;
  for (const auto& [name, tensor] : tensors)
    views.push_back({name, tensor.dtype, tensor.shape, tensor.bytes});
  return serialize_safetensors(views, metadata);
}

// `content` must outlive the result.
inline SafetensorsFile in_memory(const std::string& content) {
  return {"test.safetensors", {reinterpret_cast<const std::uint8_t*>(content.data()), content.size()}};
}

}  // namespace fp8bench::test
