// Cuts a large real matrix down to a sample that is quantized as the whole would be.
#pragma once

#include <optional>

#include "reference/backend.hpp"

namespace fp8bench {

// About `most_elements` of a wide matrix in host memory, or nothing where it has no more than that. The
// sample is evenly spread and holds whole groups of the elements that share a scale; with one scale for all,
// it holds the element that sets it.
std::optional<OwnedMatrix> sample_for_quantizing(const Matrix& whole, Granularity granularity,
                                                 int64_t most_elements);

}  // namespace fp8bench
