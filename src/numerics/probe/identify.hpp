// Finds out how a tensor core adds, from what it gives for chosen inputs. Nothing here needs a GPU.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "numerics/model/core_table.hpp"
#include "numerics/model/matrix.hpp"

namespace fp8bench {

// Gives x * w^T in fp32, row by row, from sums that stay in the tensor core for all of K. The operands are
// dense and on the host, and all their sizes are multiples of 64.
using CoreProduct = std::function<std::vector<float>(const Matrix& x, const Matrix& w)>;

struct Identification {
  std::optional<TensorCore> core;  // only its numbers mean anything
  int64_t confirmed = 0;           // outputs of random inputs whose bits it gives
};

// Directed inputs single out one of possible_tensor_cores(), which must then give every bit for random ones.
Identification identify_tensor_core(const CoreProduct& multiply);

}  // namespace fp8bench
