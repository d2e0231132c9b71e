#include "commands/check/in_memory.hpp"

#include <algorithm>

#include "base/core/errors.hpp"
#include "commands/check/check.hpp"

namespace fp8bench {
namespace {

bool is_tensor_name(const std::string& name) {
  return std::ranges::any_of(
      operations(), [&](const Operation* op) { return std::ranges::count(op->parameters, name) > 0; });
}

void require_known_names(const std::vector<HeldTensor>& held, const Metadata& claims) {
  const auto is_claim = [](const std::string& name) {
    return std::ranges::count(claim_keys(), name, &config::Key::name) > 0;
  };
  for (const auto& [name, value] : claims) {
    if (is_tensor_name(name) && !is_claim(name))
      throw InputError(name + " must be a PyTorch tensor or a NumPy array");
    require_claim_key(name, "neither a tensor nor a claim");
  }
  for (const HeldTensor& each : held) {
    if (const std::string& name = each.tensor.name; is_claim(name) && !is_tensor_name(name))
      throw InputError(name + " is a claim, so it must be a Python number or string");
  }
}

}  // namespace

Row check_in_memory(std::vector<HeldTensor> held, const Metadata& claims, Backend& (*gpu)()) {
  require_known_names(held, claims);
  const bool uses_gpu = std::ranges::any_of(held, &HeldTensor::is_on_gpu);
  Backend& home = uses_gpu ? gpu() : host_backend();
  // The caller's framework needs the GPU's memory back, also after a refusal.
  const std::shared_ptr<Backend> releasing(&home, std::mem_fn(&Backend::release_memory));
  std::vector<Memory> copies;
  std::vector<Tensor> tensors;
  for (auto& [tensor, is_on_gpu] : held) {
    if (uses_gpu && !is_on_gpu) {
      void* copy = copies.emplace_back(home.allocate(tensor.bytes.size())).get();
      home.copy(copy, tensor.bytes.data(), tensor.bytes.size());
      tensor.bytes = {static_cast<const std::uint8_t*>(copy), tensor.bytes.size()};
    }
    tensors.push_back(std::move(tensor));
  }
  const SafetensorsFile file("check", std::move(tensors));
  return FileCheck(file, claims, home).judge(home);
}

}  // namespace fp8bench
