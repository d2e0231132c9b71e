// Calls of the library, as a test writes them down.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fp8bench/fp8bench.h"

namespace fp8bench::test {

struct AskedTensor {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
  bool is_output = false;
  std::vector<int64_t> strides;  // empty for a dense one
  void* data = nullptr;
};

struct Asking {
  std::string op;
  std::vector<AskedTensor> tensors;
  std::map<std::string, std::string> keys;

  // With this tensor in place of the one of its name, if there is one.
  [[nodiscard]] Asking with(const AskedTensor& tensor) const {
    Asking other = *this;
    for (AskedTensor& each : other.tensors) {
      if (each.name != tensor.name) continue;
      each = tensor;
      return other;
    }
    other.tensors.push_back(tensor);
    return other;
  }

  [[nodiscard]] Asking with(const std::string& key, const std::string& text) const {
    Asking other = *this;
    other.keys[key] = text;
    return other;
  }

  template <class Use>
  [[nodiscard]] auto in_c(const Use& use) const {
    std::vector<fp8bench_tensor> described;
    for (const AskedTensor& it : tensors) {
      described.push_back({it.name.c_str(), it.type.c_str(), it.is_output,
                           static_cast<int32_t>(it.shape.size()), it.shape.data(),
                           it.strides.empty() ? nullptr : it.strides.data(), it.data});
    }
    std::vector<fp8bench_attribute> attributes;
    for (const auto& [name, text] : keys) attributes.push_back({name.c_str(), text.c_str(), 0});
    return use(fp8bench_call{op.c_str(), described.data(), described.size(), attributes.data(),
                             attributes.size(), nullptr});
  }
};

// With tensor scales.
inline Asking asked_gemm(int64_t m, int64_t n, int64_t k, const std::string& out = "bf16") {
  return {"gemm",
          {{"x", "e4m3", {m, k}},
           {"w", "e4m3", {n, k}},
           {"x_scale", "fp32"},
           {"w_scale", "fp32"},
           {"out", out, {m, n}, true}}};
}

}  // namespace fp8bench::test
