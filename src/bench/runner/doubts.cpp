#include "bench/runner/doubts.hpp"

#include <algorithm>
#include <utility>

namespace fp8bench {

bool is_in_doubt(const Row& row, const Pipeline& pipeline, RunDepth depth) {
  if (pipeline.is_empty()) return false;
  if (is_weak(row.verdict)) return true;
  const bool steered =
      std::any_of(pipeline.tensors.begin(), pipeline.tensors.end(),
                  [](const TensorSpec& tensor) { return tensor.operand.type == Element::int32; });
  return depth != RunDepth::once && (row.role == Row::Role::plugin || (row.is_ours() && steered));
}

Case with_other_values(Case spec, Data data, int seed_step, bool keeps_a_tolerance) {
  spec.data = data;
  spec.seed += seed_step;
  spec.weights.reset();
  spec.activations.reset();
  // Its limits are for the case's own data. Without any, it still replaces the default limit.
  if (!spec.tolerance) return spec;
  constexpr double kFarOff = 0.25;  // a result of other inputs is 100% off, or more
  const Tolerance own = std::exchange(*spec.tolerance, {});
  if (keeps_a_tolerance) {
    spec.tolerance = {.relative = std::max(own.relative.value_or(0), kFarOff),
                      .against = own.against == Against::cublaslt ? Against::dequantized : own.against};
  }
  return spec;
}

bool looks_remembered(double first_us, double repeated_us) { return first_us > 1.3 * repeated_us + 2; }

// The lone turn bears all of a graph's own cost, and its first launch overlaps with nothing.
bool looks_thinned(double lone_turn_us, double timed_turn_us) {
  return lone_turn_us > 1.3 * timed_turn_us + 15;
}

}  // namespace fp8bench
