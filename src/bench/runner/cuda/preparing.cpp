#include "bench/runner/cuda/preparing.hpp"

#include <algorithm>
#include <numeric>

namespace fp8bench {

bool prepares(const LaunchSequence& sequence) {
  return std::ranges::any_of(sequence.offers,
                             [](const StepOffer& offer) { return offer.prepare != nullptr; });
}

void prepare(const LaunchSequence& sequence, const CaseMemory& memory, const std::vector<int>& copies,
             const Instruments& instruments) {
  instruments.now_running(sequence.kernel);
  for (const int copy : copies) {
    for (const StepOffer& offer : sequence.offers) {
      if (offer.prepare) offer.prepare(memory.tensors(copy), nullptr)(instruments.timer.stream());
    }
  }
  cuda_check(cudaDeviceSynchronize(), "preparing weights");
}

void prepare_all(const LaunchSequence& sequence, const CaseMemory& memory, const Instruments& instruments) {
  std::vector<int> copies(memory.layout().copies);
  std::iota(copies.begin(), copies.end(), 0);
  prepare(sequence, memory, copies, instruments);
}

std::vector<TensorSpec> with_weights_of(std::vector<TensorSpec> tensors,
                                        const std::vector<TensorSpec>& weights,
                                        const LaunchSequence& sequence) {
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const auto reads_it = [&](const StepOffer& offer) {
      return std::ranges::count(offer.prepared_from, tensors[index].name) > 0;
    };
    if (std::ranges::any_of(sequence.offers, reads_it)) tensors[index] = weights[index];
  }
  return tensors;
}

}  // namespace fp8bench
