// `check` on tensors that another part of this process holds, on the host or on a GPU.
#pragma once

#include <vector>

#include "formats/tensors/safetensors.hpp"
#include "numerics/backend/backend.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

struct HeldTensor {
  Tensor tensor;
  bool is_on_gpu = false;
};

// If any tensor is on the GPU, `gpu` judges them there. `claims` holds values by key name, as users spell it.
// Throws InputError where a tensor or a claim is unfit.
Row check_in_memory(std::vector<HeldTensor> held, const Metadata& claims, Backend& (*gpu)() = cuda_backend);

}  // namespace fp8bench
