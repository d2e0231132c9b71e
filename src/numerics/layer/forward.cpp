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
        weights_(precision == Precision::unquantized ? inputs.wide_weights : inputs.weights),
        quantizes_(precision == Precision::fp8),
        rounded_to_(quantizes_ ? element_of(inputs.activations.wide) : Element::fp32) {}

  [[nodiscard]] LayerValues to_hidden() const {
    LayerValues values;
    values.x =
        inputs_.norm_weight
            ? produced({Producer::rmsnorm, inputs_.fusion, inputs_.x, *inputs_.norm_weight, inputs_.residual},
                       &values.sums)
            : widened(inputs_.x);
    const OwnedScaledMatrix tokens = operand(values.x.view, inputs_.x_scale);
    const OwnedMatrix gate_up =
        multiply(gather(backend_, tokens.view, inputs_.routes).view, &ExpertMatrices::gate_up, rounded_to_);
    Fusion fusion = inputs_.fusion;
    fusion.residual = false;
    values.h = produced({Producer::swiglu, fusion, gate_up.view});
    return values;
  }

  void finish(LayerValues& values) const {
    values.results =
        multiply(operand(values.h.view, inputs_.h_scale).view, &ExpertMatrices::down, Element::fp32);
    values.out = allocate_matrix(backend_, Element::fp32, inputs_.x.rows, inputs_.x.columns);
    combine(backend_, values.results.view, inputs_.routes, /*weighted=*/true, rounded_to_, values.out.view);
  }

 private:
  [[nodiscard]] OwnedMatrix widened(const Matrix& matrix) const {
    OwnedMatrix wide = allocate_matrix(backend_, Element::fp32, matrix.rows, matrix.columns);
    convert(backend_, matrix, wide.view);
    return wide;
  }

  [[nodiscard]] OwnedMatrix produced(FusedInputs fused, OwnedMatrix* sums = nullptr) const {
    if (!quantizes_) fused.fusion.rounding = Rounding::none;
    const OwnedFusedValues values = produce(backend_, fused);
    if (sums != nullptr) *sums = widened(values.view.sums);
    return widened(quantizes_ ? values.view.far : values.view.exact);
  }

  // A GEMM's input.
  [[nodiscard]] OwnedScaledMatrix operand(const Matrix& values,
                                          const std::optional<Matrix>& static_scale) const {
    if (!quantizes_) return {{}, {values}};
    QuantizeProblem problem = inputs_.activations;
    problem.fp8 = operand_of(problem.fp8.type, values.rows, values.columns, problem.fp8.scaling);
    problem.wide_stride = values.columns;
    problem.wide = WideType::fp32;
    const Extent shape = problem.fp8.grid();
    problem.static_scale = static_scale.has_value();
    const Memory bytes = backend_.allocate(values.size());
    const OwnedMatrix scales = allocate_matrix(backend_, Element::fp32, shape.rows, shape.columns);
    if (static_scale) convert(backend_, *static_scale, scales.view);
    quantize(backend_, problem,
             {const_cast<void*>(values.data), static_cast<std::uint8_t*>(bytes.get()), scales.memory.get()});
    return {{bytes, scales.memory}, scaled_view_of(problem.fp8, bytes.get(), scales.memory.get())};
  }

  // Each expert's rows by its own weights.
  [[nodiscard]] OwnedMatrix multiply(const ScaledMatrix& rows, ScaledMatrix ExpertMatrices::*which,
                                     Element type) const {
    constexpr int64_t kRowsAtOnce = 2048;
    const Routes& routes = inputs_.routes;
    const int64_t columns = (weights_.front().*which).values.rows;
    OwnedMatrix product = allocate_matrix(backend_, type, routes.rows(), columns);
    const Memory sums = backend_.allocate(std::min(routes.rows(), kRowsAtOnce) * columns * sizeof(double));
    for (int expert = 0; expert < std::ssize(weights_); ++expert) {
      for (int64_t first = routes.first_row(expert); first < routes.offsets[expert]; first += kRowsAtOnce) {
        const int64_t count = std::min(routes.offsets[expert] - first, kRowsAtOnce);
        const GemmInputs gemm{rows_of(rows, first, count), weights_[expert].*which};
        const Matrix to = rows_of(product.view, first, count);
        if (quantizes_) {
          model_gemm(backend_, gemm, inputs_.accumulate, 1, to, inputs_.core);
        } else {
          backend_.run(
              {ExactProduct{factors_of(gemm), {0, 0, count, columns}, static_cast<double*>(sums.get())}});
          backend_.run({NarrowJob{static_cast<const double*>(sums.get()), to}});
        }
      }
    }
    return product;
  }

  Backend& backend_;
  const LayerInputs& inputs_;
  const std::vector<ExpertMatrices>& weights_;
  bool quantizes_;
  Element rounded_to_;
};

}  // namespace

LayerValues forward_to_hidden(Backend& backend, const LayerInputs& inputs, Precision precision) {
  return Forward(backend, inputs, precision).to_hidden();
}

LayerValues forward(Backend& backend, const LayerInputs& inputs, Precision precision) {
  LayerValues values = forward_to_hidden(backend, inputs, precision);
  Forward(backend, inputs, precision).finish(values);
  return values;
}

}  // namespace fp8bench
