// A case's pipeline with its tensors filled in host memory, laid out as on a GPU.
#pragma once

#include "bench/runner/layout.hpp"
#include "ops/operation.hpp"

namespace fp8bench::test {

struct HostCase {
  explicit HostCase(const Case& spec) : pipeline(operation_named(spec.op).pipeline(spec)) {
    const Layout layout = plan_layout(pipeline.tensors, 1);
    memory.resize(static_cast<std::size_t>(layout.total_bytes));
    tensors = layout.views(memory.data(), 0);
    for (const TensorSpec& tensor : pipeline.tensors) {
      if (tensor.fill) tensor.fill(host_backend(), tensors, notes);
    }
  }

  // In row-major order.
  [[nodiscard]] std::vector<float> values(const std::string& name) const {
    const Matrix& matrix = tensors[name];
    std::vector<float> found(matrix.size());
    for (int64_t at = 0; at < matrix.size(); ++at)
      found[at] = matrix.at(at / matrix.columns, at % matrix.columns);
    return found;
  }

  // What `run` makes of a step's result.
  [[nodiscard]] Verdict judged(const Step& step, const Claim& known = launch_claim(90)) const {
    return judge_by(step.judge(host_backend(), tensors), step.claim(known));
  }

  Pipeline pipeline;
  std::vector<std::uint8_t> memory;
  Tensors tensors;
  std::vector<std::string> notes;
};

inline Claim of_plugin(Match required = Match::bounded, int sm = 90) {
  return {.origin = Origin::plugin, .core = tensor_core_of(sm), .required = required, .poisoned = true};
}

inline Verdict predicted(const Case& spec, int sm = 90) {
  return predict(*operation_named(spec.op).pipeline(spec).final_step(), sm);
}

}  // namespace fp8bench::test
