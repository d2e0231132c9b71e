// A whole layer as an engine computes it, right or with a fault. It shares no code with the reference.
#pragma once

#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/dumps.hpp"
#include "ops/layer/layer.hpp"

namespace fp8bench::test {

struct Engine {
  int group = kScaleBlock;  // of activations that share a scale; 0 where they stay wide
  bool rounds = false;      // to bf16, before each quantization
  double gain = 1;
  std::function<void(int64_t token, std::vector<float>& weights)> reweigh;
  std::string fault;     // by the name of its cause
  bool in_down = false;  // which GEMM has that fault
};

struct Computed : HostCase {
  using Values = std::vector<float>;

  Computed(const Case& layer, Engine how) : HostCase(layer), spec(layer), engine(std::move(how)) {
    const bool weighs_input = (spec.fusion.router_weight == RouterWeight::input) != has("router_weight");
    for (int64_t token = 0; token < spec.m; ++token) {
      const Values x = quantized(normalized(token));
      Values weights(spec.mixture.top_k, 1), out(spec.k);
      for (int slot = 0; slot < spec.mixture.top_k && is_mixture(); ++slot)
        weights[slot] = tensors["topk_weights"].at(token, slot);
      if (engine.reweigh) engine.reweigh(token, weights);
      for (int slot = 0; slot < spec.mixture.top_k; ++slot) {
        const auto expert = is_mixture() ? tensors["topk_ids"].code(token, slot) : 0;
        if (expert >= inputs.weights.size()) continue;
        Values input = x;
        for (float& value : input) value *= weighs_input ? weights[slot] : 1;
        const Values result = times(expert, true, quantized(activated(times(expert, false, input))));
        for (int64_t column = 0; column < spec.k; ++column)
          out[column] += (weighs_input ? 1 : weights[slot]) * result[column];
      }
      for (int64_t column = 0; column < spec.k; ++column)
        tensors["out"].set(token, column, static_cast<float>(out[column] * engine.gain));
    }
  }

  [[nodiscard]] bool is_mixture() const { return spec.op == "moe"; }
  [[nodiscard]] bool has(std::string_view fault) const { return engine.fault == fault; }

  [[nodiscard]] Values normalized(int64_t token) const {
    Values z(spec.k);
    float squares = 0;
    for (int64_t column = 0; column < spec.k; ++column) {
      const float x = inputs.x.at(token, column);
      const float sum = x + (spec.fusion.residual ? inputs.residual.at(token, column) : 0);
      if (spec.fusion.residual) tensors["residual_out"].set(token, column, sum);
      z[column] = has("residual_missing") ? x : sum;
      squares += z[column] * z[column] / static_cast<float>(spec.k);
    }
    const float shift = (spec.fusion.norm == Norm::gemma) != has("other_norm") ? 1 : 0;
    for (int64_t column = 0; column < spec.k && !is_mixture(); ++column)
      z[column] *= (shift + tensors["weight"].at(0, column)) / std::sqrt(squares + spec.fusion.epsilon);
    return z;
  }

  [[nodiscard]] Values quantized(Values values) const {
    for (float& value : values) value = engine.rounds ? round_to(Element::bf16, value) : value;
    for (std::size_t first = 0; engine.group > 0 && first < values.size(); first += engine.group) {
      const std::span group(&values[first], std::min<std::size_t>(engine.group, values.size() - first));
      float scale = 1e-20F;
      for (const float value : group) scale = std::max(scale, std::fabs(value) / 448);
      for (float& value : group) value = round_to(Element::e4m3, value / scale) * scale;
    }
    return values;
  }

  [[nodiscard]] Values activated(Values h) const {
    Activation function = spec.fusion.activation;
    if (has("other_activation") && function != Activation::relu2)
      function = function == Activation::silu ? Activation::gelu : Activation::silu;
    const float limit = (has("clamp_dropped") ? Fusion() : spec.fusion).swiglu_limit;
    for (int64_t column = 0; column < spec.n; ++column) {
      if (function == Activation::relu2) {
        h[column] *= std::max(h[column], 0.0F);
        continue;
      }
      if (has("other_gate_layout")) std::swap(h[column], h[spec.n + column]);
      const float gate = std::min(h[column], limit), up = std::clamp(h[spec.n + column], -limit, limit);
      h[column] = gate * up *
                  (function == Activation::silu ? 1 / (1 + std::exp(-gate))
                                                : std::erfc(-gate / std::numbers::sqrt2_v<float>) / 2);
    }
    h.resize(spec.n);
    return h;
  }

  [[nodiscard]] float weight(std::size_t expert, bool down, int64_t row, int64_t column) const {
    const auto of = [&](std::size_t index) -> const ScaledMatrix& {
      return down ? inputs.weights[index].down : inputs.weights[index].gate_up;
    };
    const auto slips = [&](std::string_view fault) { return has(fault) && engine.in_down == down; };
    const Matrix& values = of(expert).values;
    if (slips("k_tail_dropped") && column >= values.columns - kScaleBlock) return 0;
    ScaledMatrix one = of(slips("wrong_expert") ? 0 : expert);
    const float value = values.at(row, column);
    one.values = {&value, Element::fp32, values.rows, values.columns, 0, 0};
    return one.dequantized(slips("row_scale") ? 0 : row, slips("k_block_scale") ? 0 : column);
  }

  Values times(std::size_t expert, bool down, const Values& vector) {
    const ExpertMatrices& own = inputs.weights[expert];
    const Matrix& values = (down ? own.down : own.gate_up).values;
    const Matrix& bias = down ? own.down_bias : own.gate_up_bias;
    Values& weights = dequantized[values.data];
    for (int64_t at = std::ssize(weights); at < values.size(); ++at)
      weights.push_back(weight(expert, down, at / values.columns, at % values.columns));
    const bool adds_bias = spec.bias && !(has("bias_missing") && engine.in_down == down);
    Values product(values.rows);
    for (int64_t row = 0; row < values.rows; ++row) {
      product[row] = std::inner_product(vector.begin(), vector.end(), &weights[row * values.columns], 0.0F) +
                     (adds_bias ? bias.at(0, row) : 0);
    }
    return product;
  }

  [[nodiscard]] Verdict verdict(const Claim& known = of_plugin()) const {
    return judged(*pipeline.whole, known);
  }
  [[nodiscard]] TensorMap saved() const { return saved_tensors(*pipeline.whole, tensors, launch_claim(90)); }

  Case spec;
  Engine engine;
  std::map<const void*, Values> dequantized;
  LayerInputs inputs = dynamic_cast<const LayerStep&>(*pipeline.whole).inputs(host_backend(), tensors);
};

}  // namespace fp8bench::test
