#include "numerics/layer/forward.hpp"

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/expectations.hpp"
#include "numerics/judge/fused_judge.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

class Forward {
 public:
  Forward(Backend& backend, const LayerInputs& inputs, Precision precision)
      : backend_(backend),
        inputs_(inputs),
        routes_(inputs.routes()),
        weights_(precision == Precision::unquantized ? inputs.wide_weights : inputs.weights),
        quantizes_(precision == Precision::fp8),
        rounded_to_(quantizes_ ? element_of(inputs.activations.wide) : Element::fp32) {}

  void to_gate_up(LayerValues& values) const {
    values.x =
        inputs_.norm_weight
            ? produced({Producer::rmsnorm, inputs_.fusion, inputs_.x, *inputs_.norm_weight, inputs_.residual},
                       &values.sums)
            : widened(inputs_.x);
    const OwnedScaledMatrix tokens = operand(values.x.view, inputs_.x_scale, inputs_.flaws.x_has_first_scale);
    const OwnedScaledMatrix rows = gather(backend_, tokens.view, routes_);
    values.gate_up = multiply(rows.view, &ExpertMatrices::gate_up, rounded_to_);
    const bool weighs = inputs_.fusion.router_weight == RouterWeight::input || inputs_.flaws.weighs_both;
    adjust(values.gate_up.view, weighs ? routes_.weights : RowFactors(), &ExpertMatrices::gate_up_bias, {});
  }

  void activate(LayerValues& values) const {
    Fusion fusion = inputs_.fusion;
    fusion.residual = false;
    values.h = produced({Producer::swiglu, fusion, values.gate_up.view});
  }

  void finish(LayerValues& values) const {
    values.results = multiply(operand(values.h.view, inputs_.h_scale, inputs_.flaws.h_has_first_scale).view,
                              &ExpertMatrices::down, Element::fp32);
    RowFactors bias_shares = inputs_.flaws.down_bias_unweighted ? routes_.weights : RowFactors();
    for (float& share : bias_shares) share = 1 / share;
    adjust(values.results.view, {}, &ExpertMatrices::down_bias, bias_shares);
    values.out = allocate_matrix(backend_, Element::fp32, inputs_.x.rows, inputs_.x.columns);
    const bool weighs = inputs_.fusion.router_weight == RouterWeight::output || inputs_.flaws.weighs_both;
    combine(backend_, values.results.view, routes_, weighs, rounded_to_, values.out.view);
  }

 private:
  using RowFactors = std::vector<float>;  // one for each row, or none

  void adjust(const Matrix& product, const RowFactors& factors, Matrix ExpertMatrices::*bias,
              const RowFactors& bias_shares) const {
    if (factors.empty() && (inputs_.weights.front().*bias).data == nullptr) return;
    const auto of_rows = put(backend_, factors), of_bias = put(backend_, bias_shares);
    for (int expert = 0; expert < std::ssize(weights_); ++expert) {
      const int64_t first = routes_.first_row(expert), count = routes_.offsets[expert] - first;
      if (count == 0) continue;
      backend_.run(
          {AffineJob{rows_of(product, first, count), factors.empty() ? nullptr : of_rows.get() + first,
                     inputs_.weights[expert].*bias, bias_shares.empty() ? nullptr : of_bias.get() + first}});
    }
  }

  // Exact values, with the scales by which the first group's scale would change them.
  [[nodiscard]] OwnedScaledMatrix with_first_scale(const Matrix& values) const {
    const Scaling& scaling = inputs_.activations.fp8.scaling;
    const OwnedMatrix amax = find_amax(backend_, values, scaling);
    const std::vector<float> own = fetch<float>(backend_, amax.view.data, amax.view.size());
    std::vector<float> ratios(own.size());
    for (std::size_t at = 0; at < own.size(); ++at)
      ratios[at] = own[at] > 0 ? own[at - at % amax.view.columns] / own[at] : 1;
    backend_.copy(amax.memory.get(), ratios.data(), ratios.size() * sizeof(float));
    return {{amax.memory}, {values, amax.view, scaling}};
  }

  [[nodiscard]] OwnedMatrix widened(const Matrix& matrix) const {
    OwnedMatrix wide = allocate_matrix(backend_, Element::fp32, matrix.rows, matrix.columns);
    convert(backend_, matrix, wide.view);
    return wide;
  }

  [[nodiscard]] OwnedMatrix produced(FusedInputs fused, OwnedMatrix* sums = nullptr) const {
    if (!quantizes_) fused.roundings = 0;
    const OwnedFusedValues values = produce(backend_, fused);
    if (sums != nullptr) *sums = widened(values.view.sums);
    return widened(quantizes_ ? values.view.far : values.view.exact);
  }

  // A GEMM's input.
  [[nodiscard]] OwnedScaledMatrix operand(const Matrix& values, const std::optional<Matrix>& static_scale,
                                          bool has_first_scale) const {
    if (has_first_scale) return with_first_scale(values);
    if (const float stretch = inputs_.flaws.noise_stretch; stretch > 0) {
      const OwnedMatrix noisy = allocate_matrix(backend_, Element::fp32, values.rows, values.columns);
      // Where few values share a scale, their largest has no error, and a layer's outliers are such.
      const Scaling& scaling = inputs_.activations.fp8.scaling;
      const OwnedMatrix amax = scaling.varies_by_row() ? find_amax(backend_, values, scaling) : OwnedMatrix{};
      backend_.run(
          {CoarsenJob{values, inputs_.activations.fp8.type, stretch, {amax.view, scaling}, noisy.view}});
      return {{noisy.memory}, {noisy.view}};
    }
    if (!quantizes_) return {{}, {values}};
    QuantizeProblem problem = inputs_.activations;
    problem.fp8 = operand_of(problem.fp8.type, values.rows, values.columns, problem.fp8.scaling);
    problem.fp8.scale_type = inputs_.activations.fp8.scale_type;
    problem.wide_stride = values.columns;
    problem.wide = WideType::fp32;
    const Extent shape = problem.fp8.grid();
    problem.static_scale = static_scale.has_value();
    const Memory bytes = backend_.allocate(values.size());
    const OwnedMatrix scales = allocate_matrix(backend_, problem.fp8.scale_type, shape.rows, shape.columns);
    if (static_scale) convert(backend_, *static_scale, scales.view);
    quantize(backend_, problem,
             {const_cast<void*>(values.data), static_cast<std::uint8_t*>(bytes.get()), scales.memory.get()});
    return {{bytes, scales.memory}, scaled_view_of(problem.fp8, bytes.get(), scales.memory.get())};
  }

  // Each expert's rows by its own weights.
  [[nodiscard]] OwnedMatrix multiply(const ScaledMatrix& rows, ScaledMatrix ExpertMatrices::*which,
                                     Element type) const {
    constexpr int64_t kRowsAtOnce = 2048;
    const Routes& routes = routes_;
    const int64_t columns = (weights_.front().*which).values.rows;
    OwnedMatrix product = allocate_matrix(backend_, type, routes.rows(), columns);
    std::vector<int> experts;  // that have rows
    for (int expert = 0; expert < std::ssize(weights_); ++expert) {
      if (routes.first_row(expert) < routes.offsets[expert]) experts.push_back(expert);
    }
    backend_.for_each(std::ssize(experts), [&](int64_t index) {
      const int expert = experts[index];
      for (int64_t first = routes.first_row(expert); first < routes.offsets[expert]; first += kRowsAtOnce) {
        const int64_t count = std::min(routes.offsets[expert] - first, kRowsAtOnce);
        const GemmInputs gemm{rows_of(rows, first, count), weights_[expert].*which};
        const Matrix to = rows_of(product.view, first, count);
        if (quantizes_) {
          model_gemm(backend_, gemm, inputs_.accumulate, 1, to, inputs_.core);
        } else {
          const Memory sums = backend_.allocate(count * columns * sizeof(double));
          backend_.run(
              {ExactProduct{factors_of(gemm), {0, 0, count, columns}, static_cast<double*>(sums.get())}});
          backend_.run({NarrowJob{static_cast<const double*>(sums.get()), to}});
        }
      }
    });
    return product;
  }

  Backend& backend_;
  const LayerInputs& inputs_;
  Routes routes_;
  const std::vector<ExpertMatrices>& weights_;
  bool quantizes_;
  Element rounded_to_;
};

}  // namespace

LayerValues forward_to_hidden(Backend& backend, const LayerInputs& inputs, Precision precision) {
  const Forward layer(backend, inputs, precision);
  LayerValues values;
  layer.to_gate_up(values);
  layer.activate(values);
  values.gate_up = {};
  return values;
}

LayerValues forward(Backend& backend, const LayerInputs& inputs, Precision precision) {
  LayerValues values = forward_to_hidden(backend, inputs, precision);
  Forward(backend, inputs, precision).finish(values);
  return values;
}

LayerValues forward_from(Backend& backend, const LayerInputs& inputs, LayerStage stage, LayerValues earlier) {
  const Forward layer(backend, inputs, Precision::fp8_weights);
  if (stage <= LayerStage::start) layer.to_gate_up(earlier);
  if (stage <= LayerStage::activation) layer.activate(earlier);
  layer.finish(earlier);
  return earlier;
}

}  // namespace fp8bench
