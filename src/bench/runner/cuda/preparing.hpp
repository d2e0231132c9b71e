// Lets a plug-in lay out its weights, outside the timing.
#pragma once

#include <vector>

#include "bench/runner/cuda/race.hpp"
#include "bench/runner/cuda/sequence.hpp"

namespace fp8bench {

bool prepares(const LaunchSequence& sequence);

// For these copies, in this order. It returns when the GPU has done so.
void prepare(const LaunchSequence& sequence, const CaseMemory& memory, const std::vector<int>& copies,
             const Instruments& instruments);
void prepare_all(const LaunchSequence& sequence, const CaseMemory& memory, const Instruments& instruments);

// `tensors`, but with those that the sequence prepares filled as in `weights`.
std::vector<TensorSpec> with_weights_of(std::vector<TensorSpec> tensors,
                                        const std::vector<TensorSpec>& weights,
                                        const LaunchSequence& sequence);

}  // namespace fp8bench
