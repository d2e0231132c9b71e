// What quantizing costs each token of a layer. One error for the whole output is that of its largest token.
#pragma once

#include <limits>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench {

struct TokenErrors {
  // Ascending, and never empty. A token whose output is NaN or infinite has infinity, and one whose
  // unquantized output is zero, as padding's is, is left out.
  std::vector<double> sorted;
  bool sampled = false;  // some tokens or output channels stood for the rest

  [[nodiscard]] double median() const { return percentile(50); }
  [[nodiscard]] double p99() const { return percentile(99); }
  // The least error that so many in a hundred tokens do not exceed.
  [[nodiscard]] double percentile(std::size_t percent) const {
    return sorted[(sorted.size() * percent + 99) / 100 - 1];
  }
};

// The relative L2 error of each token's output in a `linear` case, on real or generated values. It compares
// the products of the quantized and the unquantized operands, so the tensor core's sums and the output's
// rounding have no part in it. A dynamic scale for all of x is taken over each batch of consecutive tokens,
// and there is a result for each size of batch. Throws InputError where the files do not fit the case.
std::vector<TokenErrors> token_errors(const Case& spec, const std::vector<int64_t>& batches);

inline TokenErrors token_errors(const Case& spec, int64_t batch = std::numeric_limits<int64_t>::max()) {
  return token_errors(spec, std::vector{batch}).front();
}

}  // namespace fp8bench
